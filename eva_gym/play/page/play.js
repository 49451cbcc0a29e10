// The page shows what the server sends, and sends back each step with its times.
// A participant's token is the part of the address after #, so each tab has its own.

import { Answers } from "./answers.js";
import { loaded } from "./drawing.js";
import { byId, counted, element } from "./elements.js";
import { showFeedback, showSummary } from "./results.js";
import { Stage } from "./stage.js";

const UNKNOWN_PARTICIPANT = 401, OUT_OF_STEP = 409;
const NO_SERVER = "The server does not answer. Nothing is lost: try again when it is back.";

const rules = await (await fetch("rules")).json();
const stage = new Stage(byId("stage"), rules, look);
const answers = new Answers(rules.classes, answer);
const token = location.hash.slice(1);
let step = 0;
let busy = false;
let cues = [];
// When the trial's first glimpse and its latest one appeared. Null if this page did not see it.
const onsets = { trial: null, glimpse: null };

/** Send a message and show the reply. Input is ignored meanwhile, so nothing is sent twice. */
async function send(kind, message) {
  if (busy) return;
  busy = true;
  try {
    let response = await post(kind, message);
    notify(response.ok ? "" : await response.text());
    if (response.status === OUT_OF_STEP) {
      kind = "resume";
      response = await post(kind, { token });
    }
    if (response.ok) await show(await response.json(), kind);
    else if (response.status === UNKNOWN_PARTICIPANT) showJoining();
    else loseTime();
  } catch (error) {
    if (!(error instanceof TypeError)) throw error; // fetch fails with a TypeError.
    notify(NO_SERVER);
    loseTime();
  } finally {
    busy = false;
  }
}

function post(kind, message) {
  const headers = { "Content-Type": "application/json" };
  return fetch(kind, { method: "POST", headers, body: JSON.stringify(message) });
}

function notify(text) {
  Object.assign(byId("notice"), { textContent: text, hidden: !text });
}

function loseTime() {
  onsets.trial = onsets.glimpse = null;
}

function timed(event) {
  const since = (onset) => (onset === null ? null : Math.max(0, event.timeStamp - onset));
  return { token, step, duration: since(onsets.glimpse), time: since(onsets.trial) };
}

async function look(target, event) {
  if (busy || !stage.latest.left) return;
  await send("look", { ...timed(event), target });
  performance.measure("glimpse", { start: event.timeStamp });
}

function answer(number, event) {
  send("answer", { ...timed(event), answer: number });
}

async function show(screen, kind) {
  if (kind === "join") return enter(screen.token);
  step = screen.step;
  byId("who").textContent = screen.name;
  byId("progress").textContent = screen.trial ? trialName(screen.trial) : "Ready?";
  remember(screen.summary ? null : screen.name);
  if (!screen.looking && !screen.glimpse) return showBetween(screen);

  if (screen.looking) await beginTrial(screen.looking);
  else await stage.add(screen.glimpse);
  showGlimpse(Boolean(screen.looking));
  await new Promise(requestAnimationFrame); // the frame in which the glimpse is painted
  onsets.glimpse = performance.now();
  if (kind === "next") onsets.trial = onsets.glimpse;
  if (kind === "resume") loseTime();
}

function trialName(number) {
  const { practice, trials } = rules;
  if (number <= practice) return `Practice ${number} of ${practice}`;
  return `Trial ${number - practice} of ${trials}`;
}

function showOnly(id) {
  for (const part of document.querySelectorAll("main")) part.hidden = part.id !== id;
}

async function beginTrial(looking) {
  await stage.begin(looking);
  cues = await Promise.all(looking.cues.map((cue) => (cue.url ? loaded(cue) : cue)));
  showOnly("looking");
  stage.canvas.focus({ preventScroll: true });
}

function showGlimpse(isFirst) {
  const { left, patches } = stage.latest;
  const scales = patches.map(({ image }, n) => ({ image, name: n ? "periphery" : "fovea" }));
  const tiles = [...cues, ...scales].map(({ name, image, text }) => {
    if (image) image.alt = "";
    return element("figure", image ?? text, element("figcaption", name));
  });
  byId("tiles").replaceChildren(...tiles);
  byId("left").textContent = `${counted(left, "glimpse")} left`;
  const mayAnswer = rules.stop || !left;
  if (isFirst || mayAnswer !== answers.open) answers.reset(mayAnswer);
  const hasKeyboard = matchMedia("(hover: hover)").matches; // A phone's would cover the picture.
  if (!left && answers.searched && hasKeyboard) answers.search.focus();
  stage.draw();
}

async function showBetween({ trial, feedback, summary }) {
  answers.reset(false);
  if (feedback) await showFeedback(feedback, rules.classes);
  else byId("verdict").textContent = trial ? "Your answer is saved." : plan();
  if (summary) showSummary(summary, rules.trials);
  byId("summary").hidden = byId("again").hidden = !summary;
  byId("next").hidden = Boolean(summary);
  byId("next").textContent = `Start ${trialName(trial + 1).toLowerCase()}`;
  showOnly("between");
  byId("next").focus();
}

function plan() {
  const first = rules.practice ? `, after ${rules.practice} for practice` : "";
  return `You will see ${counted(rules.trials, "picture")}${first}.`;
}

function showJoining() {
  const buttons = Object.entries(unfinished()).map(([known, name]) => {
    const button = element("button", "Go on as ", element("bdi", name));
    button.addEventListener("click", () => enter(known));
    return button;
  });
  byId("known").replaceChildren(...buttons);
  showOnly("joining");
  byId("name").focus();
}

function enter(own) {
  location.hash = own;
}

/** The participants who have played in this browser and have trials left, by their tokens. */
function unfinished() {
  try {
    return JSON.parse(localStorage.getItem(location.pathname)) ?? {};
  } catch {
    return {};
  }
}

function remember(name) {
  const known = unfinished();
  if ((known[token] ?? null) === name) return;
  known[token] = name ?? undefined; // JSON leaves out undefined values.
  try {
    localStorage.setItem(location.pathname, JSON.stringify(known));
  } catch {
    // Where storage is blocked, the participant's own link still leads back.
  }
}

addEventListener("hashchange", () => location.reload());
byId("join").addEventListener("submit", (event) => {
  event.preventDefault();
  send("join", { name: byId("name").value });
});
byId("next").addEventListener("click", () => send("next", { token, step }));
// A key that is still held from the answer must not start the next trial.
byId("next").addEventListener("keydown", (event) => event.repeat && event.preventDefault());
byId("instructions").textContent = rules.instructions;
byId("gain").textContent = `The overview is shown ${rules.gain} times as bright as it is.`;
byId("gain").hidden = rules.gain === 1;
if (token) send("resume", { token });
else showJoining();
