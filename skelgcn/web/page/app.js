const byId = (id) => document.getElementById(id);
const video = byId("video");
const skeleton = byId("skeleton");
const MOST_EVENTS = 30;

const NOTICES = {
  loading: ["Loading the models", "About 40 MB, the first time only."],
  asking: ["Allow the camera", "Nothing that it sees leaves this page."],
  refused: ["The camera was refused", "Allow it in the browser's site settings, or open a video."],
  missing: ["No camera was found", "Plug one in and close other apps that use it, or open a video."],
  insecure: ["The camera needs HTTPS", "Serve this page over HTTPS or from localhost, or open a video."],
  webgl: ["This browser has no WebGL", "Turn on graphics acceleration, or try another browser."],
  failed: ["The models could not run", "Serve this whole folder over HTTP, and reload the page."],
  unplayable: ["That file cannot be played", "Open an MP4 or WebM video."],
  nobody: ["Nobody in view", "Step back until your head and chest are in the picture."],
};

let recognizer, began, latest;
let frames = 0, countedSince = performance.now();

function setState(state) {
  if (document.body.dataset.state === state) return;
  document.body.dataset.state = state;
  [byId("notice-title").textContent, byId("notice-text").textContent] = NOTICES[state] ?? ["", ""];
}

function drawSkeleton(keypoints) {
  const { videoWidth: width, videoHeight: height } = video;
  if (skeleton.width !== width || skeleton.height !== height) Object.assign(skeleton, { width, height });
  const pen = skeleton.getContext("2d");
  pen.clearRect(0, 0, width, height);
  if (!keypoints) return;
  const colour = getComputedStyle(skeleton).color;
  Object.assign(pen, { strokeStyle: colour, lineWidth: Math.max(width, height) / 180, lineCap: "round" });
  pen.beginPath();
  for (const ends of recognizer.lines.map((line) => line.map((joint) => keypoints[joint]))) {
    if (ends.some(([, , visibility]) => visibility < 0.3)) continue;
    pen.moveTo(ends[0][0] * width, ends[0][1] * height);
    pen.lineTo(ends[1][0] * width, ends[1][1] * height);
  }
  pen.stroke();
}

const countText = (reading) => (reading?.repetitions ? `×${reading.repetitions}` : "");

function showReading(reading, seconds) {
  byId("label").textContent = reading?.label ?? "no person";
  byId("count").textContent = countText(reading);
  byId("score").value = reading?.score ?? 0;
  byId("reading").classList.toggle("acting", Boolean(reading?.isAction));
  const events = byId("events");
  if (reading?.isAction && reading.label !== latest?.label) {
    const event = byId("event").content.firstElementChild.cloneNode(true);
    const clock = `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
    [event.children[0].textContent, event.children[1].textContent] = [clock, reading.label];
    events.prepend(event);
    events.children[MOST_EVENTS]?.remove();
  }
  if (reading?.isAction) events.firstElementChild.lastElementChild.textContent = countText(reading);
  latest = reading;
}

function showRate() {
  const elapsed = (performance.now() - countedSince) / 1000;
  if (elapsed < 1) return;
  byId("rate").textContent = `${Math.round(frames / elapsed)} fps`;
  [frames, countedSince] = [0, performance.now()];
}

async function onFrame(now, { mediaTime }) {
  const seconds = video.srcObject ? (now - (began ??= now)) / 1000 : mediaTime;
  try {
    const reading = await recognizer.see(video, seconds);
    if (video.currentSrc || video.srcObject) setState(reading ? "running" : "nobody");
    drawSkeleton(reading?.keypoints);
    showReading(reading, seconds);
  } catch (error) {
    setState("failed");
    throw error;
  }
  frames++;
  showRate();
  video.requestVideoFrameCallback(onFrame);
}

function play(source) {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  URL.revokeObjectURL(video.src);
  video.removeAttribute("src");
  const isCamera = source instanceof MediaStream;
  video.srcObject = isCamera ? source : null;
  if (!isCamera) video.src = URL.createObjectURL(source);
  document.body.classList.toggle("mirrored", isCamera);
  byId("events").replaceChildren();
  began = latest = undefined;
  drawSkeleton(null);
  recognizer.reset();
  video.play().catch(() => {}); // The video's own error event says why.
}

async function startCamera() {
  if (!navigator.mediaDevices) return setState("insecure");
  setState("asking");
  try {
    const stream = await navigator.mediaDevices.getUserMedia({ video: { width: 640, height: 480, facingMode: "user" } });
    stream.getVideoTracks()[0].addEventListener("ended", () => setState("missing"));
    play(stream);
  } catch (error) {
    setState(["NotAllowedError", "SecurityError", "NotSupportedError"].includes(error.name) ? "refused" : "missing");
  }
}

async function start() {
  setState("loading");
  const probe = document.createElement("canvas");
  if (!(probe.getContext("webgl2") ?? probe.getContext("webgl"))) return setState("webgl");
  try {
    recognizer = await (await import("./skelgcn.js")).createRecognizer();
  } catch (error) {
    setState("failed");
    throw error;
  }
  const { labels, is_action: isAction } = recognizer.about;
  byId("classes").textContent = `It knows: ${labels.filter((_, label) => isAction[label]).join(", ")}.`;
  byId("camera").disabled = byId("open").disabled = false;
  byId("camera").onclick = startCamera;
  byId("open").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    if (target.files[0]) play(target.files[0]);
    target.value = "";
  };
  document.ondragover = (event) => event.preventDefault();
  document.ondrop = (event) => {
    event.preventDefault();
    if (event.dataTransfer.files[0]) play(event.dataTransfer.files[0]);
  };
  video.onerror = () => setState("unplayable");
  video.requestVideoFrameCallback(onFrame);
  await startCamera();
}

start();
