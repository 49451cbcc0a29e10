"""What `-h` prints, and `--help` begins with: an example, and the flags that most people need."""

EXAMPLES = {
    "inspect": "--root pictures --out inspect.png",
    "train": "eva --env EvaDigits-v0",
    "eval": "eva-cifar10 --controls",
    "sweep": "eva-cifar10 --vary scotoma 0 2 4 8",
    "compare": "--agents eva ram --envs EvaDigits-v0 --seeds 0 1 2",
    "gaze": "eva-photo --dataset csv --root pictures --fixations gaze.csv",
    "look": "eva-photo photo.jpg --out look.gif",
    "play": "--env EvaDigits-v0",
    "predict": "eva-photo photos/",
    "export": "eva-cifar10",
    "report": "eva-cifar10",
}
COMMON_FLAGS = {
    "inspect": {
        "--root DIR": "class folders, pictures with a table of labels, or a detection data set",
        "--fixations FILE": "people's gaze on those pictures, to inspect in place of labels",
        "--out FILE": "a new picture of what the agent gets, with boxes or gaze",
    },
    "train": {
        "--env ID": "the task: EvaCIFAR10-v0, or EvaDigits-v0, which needs no download",
        "--root DIR": "your own pictures, a folder for each class. It needs no other flag",
        "--folds K": "cross-validate a small folder, so that each picture is tested once",
        "--epochs N": "how long to train",
        "--glimpses N": "how many looks the agent gets at each image",
        "--run-dir DIR": "where the run is kept; by default a new folder under runs/",
        "--resume": "go on with a run that was cut off",
    },
    "eval": {
        "--split val": "measure on the validation images, and not on the test images",
        "--controls": "check whether it matters where the agent looks",
        "--scotoma R": "give the agent a blind spot with a radius of R pixels",
        "--json": "print the result for a program to read",
    },
    "sweep": {
        "--vary WHAT N...": "scotoma, blur, saccade_noise or contrast, and the values to try",
        "--out DIR": "a new folder for the table and the curves",
    },
    "compare": {
        "--agents A B...": 'what to train; put one with flags in quotes: "ram --scales 1"',
        "--envs ID...": "the tasks",
        "--seeds N...": "train each agent once with each; intervals need at least two",
        "--epochs N": "how long to train each",
        "--baseline A": "test whether the other agents differ from this one",
        "--out DIR": "for the tables and plots",
    },
    "gaze": {
        "--dataset NAME": "whose gaze: osie, or csv for your own",
        "--root DIR": "the folder of that data set, or of your pictures",
        "--fixations FILE": "your table of fixations, or your eye tracker's export",
        "--out DIR": "a new folder for the tables and figures",
    },
    "look": {
        "--out FILE": "a new picture; .gif makes an animation",
        "--scotoma R": "give the agent a blind spot with a radius of R pixels",
    },
    "play": {
        "--env ID": "the task; or give --root DIR for your own pictures",
        "--run RUN": "an agent that plays the same pictures",
        "--trials N": "how many pictures each participant sees",
        "--out DIR": "where the results are kept; the same folder goes on with an experiment",
        "--no-feedback": "never show the picture or the right answer",
        "--classroom ADDR": "let other machines in, at this machine's address on their network",
    },
    "predict": {
        "--out FILE": "a new CSV file for each picture's class",
        "--scanpaths FILE": "a new CSV file for the places that the agent looked at",
    },
    "export": {"--out FILE": "a new ONNX file"},
    "report": {
        "--out FILE": "a new HTML page",
        "--images N": "use at most this many images, to be quicker",
    },
}


def short_help(command: str) -> str:
    flags = (f"  {flag:<18}{words}" for flag, words in COMMON_FLAGS[command].items())
    return "\n".join([f"For example: eva-gym {command} {EXAMPLES[command]}\n", *flags, ""])
