// Labels actions in a browser. The recognition is all in live.onnx: this keeps recent frames and calls it.
//
//   const recognizer = await createRecognizer();
//   const reading = await recognizer.see(video, seconds);  // null while nobody is in view
import * as ort from "./skelgcn/ort.wasm.bundle.min.js";
import { PoseLandmarker } from "./skelgcn/vision_bundle.js";

const part = (name) => new URL(`skelgcn/${name}`, import.meta.url).href;
const ROUNDING = 1e-6;
const MOST_WAITING_FRAMES = 4;

/** One person's keypoints, from any estimator, to their label and count. */
export async function createLiveStep() {
  ort.env.wasm.numThreads = 1; // More would need headers that a static host does not send.
  ort.env.wasm.proxy = true; // In a worker, beside MediaPipe.
  ort.env.wasm.wasmPaths = { wasm: part("ort-wasm-simd-threaded.wasm") };
  const [about, session] = await Promise.all([
    fetch(part("live.json")).then((response) => response.json()),
    ort.InferenceSession.create(part("live.onnx")),
  ]);
  const tensor = (values, shape) => new ort.Tensor("float32", Float32Array.from(values), shape);
  let person, start, ticks, state, repetitions;

  function reset() {
    person = start = undefined;
    state = tensor(new Float32Array(about.state_size), [about.state_size]);
    repetitions = 0;
  }
  reset();

  async function call(due, size) {
    const { frames } = person;
    while (frames.length > 1 && frames[1].time <= due - about.seconds) frames.shift();
    const result = await session.run({
      keypoints: tensor(frames.flatMap((frame) => frame.keypoints), [frames.length, about.joints.length, 3]),
      ages: tensor(frames.map((frame) => due - frame.time), [frames.length]),
      state,
      size: tensor(size, [2]),
    });
    const label = result.label.data[0];
    [state, repetitions] = [result.next_state, result.repetitions.data[0]];
    person.reading = {
      label: about.labels[label],
      score: result.scores.data[label],
      isAction: about.is_action[label],
      repetitions,
    };
  }

  return {
    about,
    reset,
    /** `keypoints` is [x, y, score] for each joint, or null. Wait for one call before making the next. */
    async update(time, keypoints, size) {
      start ??= time;
      const away = person ? time - person.frames.at(-1).time : 0;
      if (away > about.gone_after * (keypoints ? 2 : 1)) person = undefined;
      if (!person) ticks = Math.floor((time - start) / about.step);
      if (keypoints && !person) {
        state.data.fill(0, 0, about.label_state_size); // The count goes on.
        person = { appeared: time, frames: [], reading: { label: "idle", score: 0, isAction: false, repetitions } };
      }
      if (keypoints) person.frames.push({ time, keypoints: keypoints.flat() });
      for (let due; (due = start + (ticks + 1) * about.step) <= time + ROUNDING; ticks++) {
        if (person && due - person.appeared >= about.warm_up - ROUNDING) await call(due, size);
      }
      return person?.reading ?? null;
    },
  };
}

/** The same from pictures, through MediaPipe. */
export async function createRecognizer() {
  const files = { wasmLoaderPath: part("vision_wasm_internal.js"), wasmBinaryPath: part("vision_wasm_internal.wasm") };
  const [step, lines, landmarker] = await Promise.all([
    createLiveStep(),
    fetch(part("lines.json")).then((response) => response.json()),
    PoseLandmarker.createFromOptions(files, { baseOptions: { modelAssetPath: part("pose.task") }, runningMode: "VIDEO" }),
  ]);
  let before, reading, milliseconds = 0;
  const waiting = [];
  const inTurn = (work) => waiting.push(Promise.resolve(waiting.at(-1)).then(work));
  const reset = () => inTurn(() => (reading = step.reset()));
  return {
    about: step.about,
    lines,
    reset,
    /**
     * `time` is in seconds, on any clock. Gives {label, score, isAction, repetitions, keypoints}, or null.
     * The label may be a few frames older than the keypoints, since the picture does not wait for it.
     */
    async see(video, time) {
      if (time < before) reset();
      milliseconds += Math.min(Math.max(Math.round(1000 * (time - (before ?? time))), 1), 1000); // It must always rise.
      before = time;
      const keypoints = landmarker.detectForVideo(video, milliseconds).landmarks[0]?.map((p) => [p.x, p.y, p.visibility]);
      const size = [video.videoWidth ?? video.width, video.videoHeight ?? video.height];
      inTurn(async () => (reading = await step.update(time, keypoints ?? null, size)));
      while (waiting.length > MOST_WAITING_FRAMES) await waiting.shift();
      return reading ? { ...reading, keypoints } : null;
    },
  };
}
