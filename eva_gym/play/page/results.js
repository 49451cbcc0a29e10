// What is shown between trials: the picture with each player's path, and the scores at the end.

import { OBJECT, Pen, loaded } from "./drawing.js";
import { byId, counted, element } from "./elements.js";

const SIDE = 400; // CSS pixels, at which the lines have their widths

export async function showFeedback(feedback, classes) {
  const { size, label, players } = feedback;
  const picture = await loaded({ url: feedback.url, box: [0, 0, ...size] });
  const truth = label === null ? [] : [" The answer is ", element("bdi", classes[label]), "."];
  byId("verdict").replaceChildren(players[0].right ? "Right." : "Wrong.", ...truth);
  const isMisplaced = !players[0].right && players[0].answer === label;
  if (isMisplaced) byId("verdict").append(" Your eye was not in the green box.");

  const figures = players.map(({ name, path, answer, right }) => {
    const canvas = element("canvas");
    canvas.setAttribute("role", "img");
    canvas.ariaLabel = `The picture, with the path of: ${name}`;
    const pen = new Pen(canvas, size, SIDE / Math.max(...size));
    pen.layer(picture);
    for (const corners of feedback.objects) {
      const [left, top] = pen.pixels(corners.slice(0, 2));
      const [end, bottom] = pen.pixels(corners.slice(2));
      pen.stroke(pen.rectangle(left, top, end - left, bottom - top), OBJECT, 2);
    }
    pen.scanpath(path);
    const said = answer === null ? [] : [element("bdi", classes[answer]), ", "];
    const outcome = `${right ? "right" : "wrong"} after ${counted(path.length, "glimpse")}`;
    const caption = element("figcaption", element("b", name), ": ", ...said, outcome);
    return element("figure", canvas, caption);
  });
  byId("paths").replaceChildren(...figures);
}

export function showSummary(players, trials) {
  const rows = players.map(({ name, right, glimpses }) => {
    const accuracy = `${Math.round((100 * right) / trials)}%`;
    const cells = [name, accuracy, `${right} of ${trials}`, glimpses.toFixed(1)];
    return element("tr", ...cells.map((cell) => element("td", cell)));
  });
  byId("summary").tBodies[0].replaceChildren(...rows);
}
