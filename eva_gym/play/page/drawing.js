// Drawing on a canvas, in the picture's own pixels. Points run from -1 to 1, as on the server.

// From Okabe and Ito's palette, which colour-blind people can tell apart.
export const FOVEA = "#d55e00", AIM = "#56b4e9", PATH = "#f0e442", OBJECT = "#009e73";

/** Resolve to the layer with its decoded `image`. */
export async function loaded(layer) {
  const image = new Image();
  await new Promise((resolve, reject) => {
    Object.assign(image, { onload: resolve, onerror: reject, src: layer.url });
  });
  return { ...layer, image };
}

export class Pen {
  /** Make the canvas show a picture of [width, height] at `zoom` CSS pixels each. */
  constructor(canvas, size, zoom) {
    this.size = size;
    this.unit = 1 / zoom; // one CSS pixel
    const [width, height] = size.map((side) => Math.round(side * zoom * devicePixelRatio));
    if (canvas.width !== width) canvas.width = width; // Setting a side is slow, even to its value.
    if (canvas.height !== height) canvas.height = height;
    this.context = canvas.getContext("2d", { alpha: false });
    this.context.setTransform(width / size[0], 0, 0, height / size[1], 0, 0);
  }

  pixels(point) {
    return point.map((value, axis) => ((value + 1) / 2) * this.size[axis]);
  }

  /** An enlarged layer keeps its square pixels. A `hole` is a path that stays as it was. */
  layer({ image, box }, hole) {
    const { context } = this;
    context.save();
    if (hole) {
      const around = new Path2D(hole);
      around.rect(0, 0, ...this.size);
      context.clip(around, "evenodd");
    }
    context.imageSmoothingEnabled = box[2] * context.getTransform().a < image.width;
    context.drawImage(image, ...box);
    context.restore();
  }

  /** A dark edge keeps the line visible on any picture. */
  stroke(path, colour, width = 1.5) {
    for (const [strokeStyle, pixels] of [["#000a", width + 2], [colour, width]]) {
      const lineWidth = pixels * this.unit;
      Object.assign(this.context, { strokeStyle, lineWidth, lineJoin: "round" });
      this.context.stroke(path);
    }
  }

  fill(path, colour) {
    this.context.fillStyle = colour;
    this.context.fill(path);
  }

  /** The radii are in the picture's pixels. */
  ellipse(point, across, down = across) {
    const path = new Path2D();
    path.ellipse(...this.pixels(point), across, down, 0, 0, 2 * Math.PI);
    return path;
  }

  rectangle(left, top, width, height) {
    const path = new Path2D();
    path.rect(left, top, width, height);
    return path;
  }

  /** The first fixation is black inside, and the last one is a larger ring. */
  scanpath(points) {
    const line = new Path2D();
    for (const point of points) line.lineTo(...this.pixels(point));
    this.stroke(line, PATH);
    points.forEach((point, number) => {
      const dot = this.ellipse(point, (number === points.length - 1 ? 7 : 4) * this.unit);
      if (number < points.length - 1) this.fill(dot, number ? PATH : "#000");
      this.stroke(dot, PATH);
    });
  }
}
