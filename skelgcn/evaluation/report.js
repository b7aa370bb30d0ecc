"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const COLOURS = ["#2563eb", "#ea580c", "#059669", "#9333ea"];
const NAMED_CLASSES = 30; // More rows than this have no room for names.
const percent = (share) => (share === null ? "not applicable" : `${(100 * share).toFixed(1)}%`);

function add(parent, tag, textContent = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent, className }));
}

function fillTable(id, headings, rows) {
  [headings, ...rows].forEach((cells, index) => {
    const row = add(byId(id), "tr");
    cells.forEach((cell) => add(row, index ? "td" : "th", cell));
  });
}

function sharpContext(canvas, width, height) {
  Object.assign(canvas, { width: 2 * width, height: 2 * height });
  const context = canvas.getContext("2d");
  context.scale(2, 2);
  return Object.assign(context, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
}

function addScore(name, figure, note) {
  const card = add(byId("scores"), "div", name, "card");
  add(card, "strong", figure);
  add(card, "span", note, "quiet");
}

function showClipScores() {
  for (const [name, share, interval] of data.scores) {
    addScore(name, percent(share), interval ? `95% interval ${interval.map(percent).join(" to ")}` : "five classes or fewer");
  }
}

function showSegmentScores() {
  for (const [overlap, share] of Object.entries(data.f1)) {
    addScore(`F1 at ${overlap}% overlap`, percent(share), "of segments");
  }
  addScore("Edit score", percent(data.edit), "the order of the actions");
  addScore("Frame accuracy", percent(data.frame_accuracy), "the background included");
  addScore("False alarms an hour", data.false_alarms_per_hour.toFixed(1), "segments that touch no true one of their class");
}

function showLane([name, [begins, ends], truth, found]) {
  const lane = add(byId("lanes"), "div", "", "lane");
  add(lane, "b", `${name} (${(ends - begins).toFixed(1)} s)`);
  const length = (seconds) => `${(100 * seconds) / (ends - begins)}%`;
  for (const [title, segments] of [["true", truth], ["found", found]]) {
    add(lane, "small", title);
    const track = add(lane, "div", "", "track");
    for (const [label, start, end] of segments) {
      const bar = add(track, "span", data.classes[label]);
      bar.title = `${data.classes[label]}, ${start.toFixed(2)} to ${end.toFixed(2)} s`;
      // Steps of the golden angle keep any number of classes apart.
      const background = `hsl(${210 + 137.5 * label} 70% 76%)`;
      Object.assign(bar.style, { left: length(start - begins), width: length(end - start), background });
    }
  }
}

function showScores() {
  byId("title").textContent = `${data.models} on ${data.dataset}`;
  byId("subtitle").textContent = `${data.clips.toLocaleString("en")} ${data.f1 ? "ranges" : "clips"}, split ${data.split}`;
  Object.assign(byId("caveat"), { textContent: data.caveat, hidden: !data.caveat });
  if (data.f1) showSegmentScores();
  else showClipScores();
  byId("streams-section").hidden = data.streams.length < 2;
  const streams = [...data.streams, { ...data, stream: "fused" }];
  fillTable("streams", ["Stream", "Top-1", "Top-5"], streams.map((s) => [s.stream, percent(s.top1), percent(s.top5)]));
  const classes = [...data.per_class].sort((a, b) => a.top1 - b.top1);
  const figures = (c) => [c.label, c.clips, ...[c.recall, c.precision, c.f1].map(percent)];
  fillTable("classes", ["Class", "Clips", "Recall", "Precision", "F1"], classes.map(figures));
}

const size = data.classes.length;
const counts = new Map(data.confusion.map(([row, column, count]) => [row * size + column, count]));
const totals = new Array(size).fill(0);
data.confusion.forEach(([row, , count]) => (totals[row] += count));
const mistakes = data.confusion.filter(([row, column]) => row !== column).sort((a, b) => b[2] - a[2]);

function classesIn(view) {
  if (view === "all") return [...data.classes.keys()];
  const focus = view === "confused" ? [] : [Number(view)];
  const related = mistakes.filter(([row, column]) => !focus.length || row === focus[0] || column === focus[0]);
  return [...new Set([...focus, ...related.flatMap(([row, column]) => [row, column])])].slice(0, NAMED_CLASSES);
}

function drawNames(context, shown, margin, step) {
  context.fillStyle = "#1c2330";
  shown.forEach((label, place) => {
    const name = data.classes[label].replace(/^(.{27}).{2,}$/u, "$1…");
    const middle = margin + (place + 0.5) * step;
    context.textAlign = "right";
    context.fillText(name, margin - 6, middle, margin - 8);
    context.save();
    context.translate(middle, margin - 6);
    context.rotate(-Math.PI / 2);
    context.textAlign = "left";
    context.fillText(name, 0, 0, margin - 8);
    context.restore();
  });
}

function drawMatrix() {
  const shown = classesIn(byId("view").value);
  const named = shown.length <= NAMED_CLASSES;
  const longest = Math.max(...shown.map((label) => data.classes[label].length));
  const margin = named ? Math.min(7 * longest + 16, 180) : 0;
  const step = Math.min(48, 800 / shown.length);
  const side = margin + step * shown.length;
  const canvas = byId("matrix");
  const context = sharpContext(canvas, side, side);
  canvas.style.width = `${side}px`;
  context.fillStyle = "white";
  context.fillRect(margin, margin, side, side);
  context.textAlign = "center";
  const places = new Map(shown.map((label, place) => [label, margin + place * step]));
  for (const [row, column, count] of data.confusion) {
    if (!places.has(row) || !places.has(column)) continue;
    const [x, y, share] = [places.get(column), places.get(row), count / totals[row]];
    context.fillStyle = `rgba(${row === column ? "37,99,235" : "234,88,12"},${0.12 + 0.88 * Math.sqrt(share)})`;
    context.fillRect(x, y, step, step);
    context.fillStyle = share > 0.4 ? "white" : "#1c2330";
    if (named) context.fillText(count, x + step / 2, y + step / 2, step - 2);
  }
  if (named) drawNames(context, shown, margin, step);
  const classAt = (offset) => shown[Math.floor(((offset * side) / canvas.clientWidth - margin) / step)];
  canvas.onmousemove = ({ offsetX, offsetY }) => {
    const [row, column] = [classAt(offsetY), classAt(offsetX)];
    if (row === undefined || column === undefined) return;
    const count = counts.get(row * size + column) ?? 0;
    byId("cell").textContent = `${data.classes[row]} → ${data.classes[column]}: ${count} of ${totals[row]}`;
  };
  canvas.onclick = ({ offsetY }) => {
    if (size <= NAMED_CLASSES || classAt(offsetY) === undefined) return;
    byId("view").value = classAt(offsetY);
    drawMatrix();
  };
}

function showConfusion() {
  const view = byId("view");
  if (size > NAMED_CLASSES && mistakes.length) view.add(new Option("the most confused classes", "confused"));
  view.add(new Option(`all ${size} classes (click a row to zoom in)`, "all"));
  data.classes.forEach((name, label) => view.add(new Option(`${name}, and what it is confused with`, label)));
  byId("view-choice").hidden = size <= NAMED_CLASSES;
  view.onchange = drawMatrix;
  drawMatrix();
  const describe = ([row, column, count]) => [data.classes[row], data.classes[column], `${count} of ${totals[row]}`];
  fillTable("pairs", ["True class", "Predicted", "Clips"], mistakes.slice(0, 10).map(describe));
}

function showClip(clip) {
  const card = add(byId("worst"), "div", "", "card");
  const context = sharpContext(add(card, "canvas"), 220, 220);
  const controls = add(card, "div", "", "controls");
  const button = add(controls, "button", "Play");
  const slider = Object.assign(add(controls, "input"), { type: "range", max: clip.frames.length - 1, ariaLabel: "Frame" });
  add(card, "b", data.classes[clip.label]);
  add(card, "div", `predicted: ${data.classes[clip.predicted]} (${percent(clip.score)})`);
  add(card, "small", clip.name, "quiet");
  const draw = () => {
    Object.assign(context, { fillStyle: "#f1f4f8", lineWidth: 2.5, lineCap: "round" }).fillRect(0, 0, 220, 220);
    clip.frames[slider.value].forEach((joints, person) => {
      context.strokeStyle = COLOURS[person];
      context.beginPath();
      data.lines.forEach(([joint, parent]) => {
        if (joints[joint][0] < 0 || joints[parent][0] < 0) return;
        context.moveTo(...joints[joint].map((value) => 10 + value / 5));
        context.lineTo(...joints[parent].map((value) => 10 + value / 5));
      });
      context.stroke();
    });
  };
  const advance = () => {
    slider.value = (Number(slider.value) + 1) % clip.frames.length;
    draw();
  };
  let timer = null;
  button.onclick = () => {
    timer = timer ? clearInterval(timer) : setInterval(advance, 1000 / clip.fps);
    button.textContent = timer ? "Pause" : "Play";
  };
  slider.oninput = draw;
  slider.value = clip.frames.length >> 1;
  draw();
}

function showCurve(key, title, format) {
  const lines = data.histories.map((history) => history.map((epoch) => epoch[key]));
  const values = lines.flat().filter((value) => value !== undefined);
  if (!values.length) return;
  const context = sharpContext(add(add(byId("curves"), "div", title, "card"), "canvas"), 300, 170);
  const highest = Math.max(...values) || 1;
  const epochs = Math.max(...lines.map((line) => line.length));
  const place = (value, epoch) => [56 + (236 * epoch) / Math.max(epochs - 1, 1), 146 - (134 * value) / highest];
  Object.assign(context, { textAlign: "right", lineWidth: 2, lineCap: "round" });
  for (const value of [0, highest / 2, highest]) {
    Object.assign(context, { fillStyle: "#e1e5eb" }).fillRect(56, place(value, 0)[1], 236, 1);
    Object.assign(context, { fillStyle: "#5c6675" }).fillText(format(value), 50, place(value, 0)[1]);
  }
  context.fillText(`epoch ${epochs}`, 292, 161);
  lines.forEach((line, index) => {
    context.strokeStyle = COLOURS[index % COLOURS.length];
    context.beginPath();
    context.moveTo(...place(line[0], 0));
    line.forEach((value, epoch) => context.lineTo(...place(value, epoch)));
    context.stroke();
    const kept = data.kept[index] - 1;
    if (line[kept] === undefined) return;
    context.fillStyle = context.strokeStyle;
    context.beginPath();
    context.arc(...place(line[kept], kept), 4, 0, 2 * Math.PI);
    context.fill();
  });
}

function showKeptEpochs() {
  const epochs = data.histories.map((history, index) => `epoch ${data.kept[index]} of ${history.length}`);
  byId("kept").textContent = `The weights are those of ${epochs.join(", and ")}.`;
}

showScores();
data.lanes.forEach(showLane);
byId("lanes-section").hidden = !data.lanes.length;
showKeptEpochs();
showConfusion();
data.worst.forEach(showClip);
byId("worst-section").hidden = !data.worst.length;
byId("curves-section").hidden = !data.histories.length;
showCurve("loss", "Loss", (value) => value.toFixed(2));
showCurve("train_top1", "Top-1 on augmented training clips", percent);
showCurve("validation_top1", "Top-1 on the held-out part", percent);
showCurve("rate", "Learning rate", (value) => value.toPrecision(2));
