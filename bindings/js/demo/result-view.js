// The card that shows the picture and what the model found in it.
import { bar, byId } from "./dom.js";

// Below this size a picture is enlarged with sharp pixels.
const SMALL = 100;

const nameOf = (found) => found.label ?? `class ${found.class}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const scored = (label, score) =>
  bar(label, score >= 0 && score <= 1 ? percent(score) : Number(score).toPrecision(4), score);

function resetCanvas({ width, height }) {
  const canvas = Object.assign(byId("canvas"), { width, height, hidden: false });
  canvas.classList.toggle("small", Math.max(width, height) < SMALL);
  byId("invitation").hidden = true;
  return canvas.getContext("2d");
}

function outline(pen, { class: kind = 0, corners }) {
  const hue = (45 + 137 * kind) % 360;
  pen.beginPath();
  if (corners.length === 2) {
    const [[left, top], [right, bottom]] = corners;
    pen.rect(left, top, right - left, bottom - top);
  } else {
    for (const [x, y] of corners) pen.lineTo(x, y);
    pen.closePath();
  }
  pen.lineWidth = Math.max(pen.canvas.width, pen.canvas.height) / 250;
  pen.lineJoin = "round";
  pen.strokeStyle = `hsl(${hue} 100% 55%)`;
  pen.fillStyle = `hsl(${hue} 100% 55% / 18%)`;
  pen.fill();
  pen.stroke();
}

function listOf({ topK, texts, boxes, mask, table, features }) {
  if (topK) return topK.flat().map((found) => scored(nameOf(found), found.score));
  if (texts) return texts.map(({ text, score }) => scored(text, score));
  if (table) return [scored(table.html, table.score)];
  if (mask) return mask.map((found) => scored(nameOf(found), found.share));
  if (features) return [bar("A vector of features", `${features.length} numbers`, 0)];
  return (boxes ?? []).map((box, index) =>
    scored("class" in box ? nameOf(box) : `text region ${index + 1}`, box.score),
  );
}

/** Shows the picture alone. `bitmap` may be null. */
export function clearResult(bitmap) {
  if (bitmap) resetCanvas(bitmap).drawImage(bitmap, 0, 0);
  byId("findings").replaceChildren();
  byId("steps").textContent = "";
  byId("time").textContent = byId("first-time").textContent = "–";
}

export function showResult(prediction) {
  const { drawing, boxes = [] } = prediction;
  if (drawing) {
    const image = new ImageData(drawing.data, drawing.width, drawing.height);
    resetCanvas(drawing).putImageData(image, 0, 0);
  }
  for (const box of boxes) outline(byId("canvas").getContext("2d"), box);
  byId("findings").replaceChildren(...listOf(prediction));
  const steps = prediction.steps && `Prepared as: ${prediction.steps}.`;
  const count = prediction.boxes ? `Found ${boxes.length}.` : "";
  byId("steps").textContent = `${count} ${steps} ${prediction.notes}`.trim();
}
