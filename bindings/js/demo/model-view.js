// The card that shows what is in the model.
import { bar, byId, element, formatBytes, row } from "./dom.js";

const COMMONEST = 6;
const LONGEST_ATTRIBUTE = 200;
const FORMATS = { pb: "PaddlePaddle protobuf", pir: "Paddle 3 JSON" };

function portRow(kind, { name, dtype, shape }) {
  const dims = shape ? `[${shape.map((dim) => (dim < 0 ? "?" : dim)).join(", ")}]` : "";
  return row(kind, name, `${dtype ?? ""} ${dims}`);
}

function opTable(op) {
  const slots = (kind, all) =>
    Object.entries(all)
      .filter(([, names]) => names.length > 0)
      .map(([slot, names]) => row(kind, slot, names.join(", ")));
  const attrs = Object.entries(op.attrs).map(([name, value]) => {
    const text = JSON.stringify(value);
    return row(
      "attr",
      name,
      text.length > LONGEST_ATTRIBUTE ? `${text.slice(0, LONGEST_ATTRIBUTE)}…` : text,
    );
  });
  return element("table", ...slots("in", op.inputs), ...slots("out", op.outputs), ...attrs);
}

function opItem(op) {
  const number = op.block === 0 ? `${op.index}` : `${op.block}:${op.index}`;
  const weights = op.weightBytes > 0 ? formatBytes(op.weightBytes) : "";
  const title = element(
    "summary",
    element("span", number),
    element("bdi", op.type),
    element("span", weights),
  );
  const item = element("details", title);
  item.addEventListener("toggle", () => item.append(opTable(op)), { once: true });
  return item;
}

export function showModel(model, ops) {
  const format = FORMATS[model.format] ?? "Paddle-Lite";
  byId("summary").textContent =
    `${format} ${model.producer} · ${ops.length} ops · ${formatBytes(model.weightBytes)}`;
  byId("ports").replaceChildren(
    ...model.inputs.map((port) => portRow("in", port)),
    ...model.outputs.map((port) => portRow("out", port)),
  );

  const counts = new Map();
  for (const { type } of ops) counts.set(type, (counts.get(type) ?? 0) + 1);
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, COMMONEST);
  byId("op-counts").replaceChildren(
    ...commonest.map(([type, count]) => bar(type, `${count}`, count / commonest[0][1])),
  );

  const list = () => {
    const wanted = byId("filter").value.trim().toLowerCase();
    byId("ops").replaceChildren();
    for (const op of ops)
      if (op.type.toLowerCase().includes(wanted)) byId("ops").append(opItem(op));
  };
  byId("filter").oninput = list;
  list();
  byId("no-model").hidden = true;
  byId("contents").hidden = false;
}

export function clearModel() {
  byId("summary").textContent = "";
  byId("no-model").hidden = false;
  byId("contents").hidden = true;
}
