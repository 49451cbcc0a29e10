"""The short help: an example and the most common flags. `-h` prints it, and `--help` adds more."""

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
        "--fixations FILE": "human gaze on those pictures, to inspect instead of the labels",
        "--out FILE": "a new image file that shows the agent's input, with boxes or gaze",
    },
    "train": {
        "--env ID": "the task: EvaCIFAR10-v0, or EvaDigits-v0, which needs no download",
        "--root DIR": "your own pictures, in one folder for each class",
        "--folds K": "cross-validate a small folder, so that each picture is tested once",
        "--epochs N": "how long to train",
        "--glimpses N": "the number of glimpses that the agent takes of each image",
        "--run-dir DIR": "where the run is kept; by default a new folder under runs/",
        "--resume": "continue an interrupted run",
    },
    "eval": {
        "--split val": "measure on the validation images, and not on the test images",
        "--controls": "check whether it matters where the agent looks",
        "--scotoma R": "give the agent a blind spot with a radius of R pixels",
        "--json": "print the result as JSON",
    },
    "sweep": {
        "--vary WHAT N...": "scotoma, blur, saccade_noise or contrast, and the values to try",
        "--out DIR": "a new folder for the table and the curves",
    },
    "compare": {
        "--agents A B...": 'the agents to train; quote one that has flags: "ram --scales 1"',
        "--envs ID...": "the environments to train on",
        "--seeds N...": "train each agent once with each seed; intervals need two or more",
        "--epochs N": "how long to train each agent",
        "--baseline A": "test whether the other agents differ from this one",
        "--out DIR": "the folder for the tables and plots",
    },
    "gaze": {
        "--dataset NAME": "the gaze data set: osie, or csv for your own recordings",
        "--root DIR": "the folder of that data set, or of your pictures",
        "--fixations FILE": "your table of fixations, or your eye tracker's export",
        "--out DIR": "a new folder for the tables and figures",
    },
    "look": {
        "--out FILE": "a new image file; a .gif file is animated",
        "--scotoma R": "give the agent a blind spot with a radius of R pixels",
    },
    "play": {
        "--env ID": "the task; or give --root DIR for your own pictures",
        "--run RUN": "an agent that plays the same pictures, for comparison",
        "--trials N": "how many pictures each participant sees",
        "--out DIR": "the folder for the results; reuse it to continue an experiment",
        "--no-feedback": "never show the picture or the right answer",
        "--classroom ADDR": "let other machines connect, at this machine's address ADDR",
    },
    "predict": {
        "--out FILE": "a new CSV file for each picture's class",
        "--scanpaths FILE": "a new CSV file for the places that the agent looked at",
    },
    "export": {"--out FILE": "a new ONNX file"},
    "report": {
        "--out FILE": "a new HTML page",
        "--images N": "use at most N images, which is quicker",
    },
}


def short_help(command: str) -> str:
    flags = (f"  {flag:<18}{words}" for flag, words in COMMON_FLAGS[command].items())
    return "\n".join([f"For example: eva-gym {command} {EXAMPLES[command]}\n", *flags, ""])
