// Sounds while a call for help has no answer. A browser allows that only after a touch or a key.

import { refresh } from "./parts.js";

const REPEAT_MS = 20_000;
const TONES_HZ = [880, 660, 880, 660, 880, 660];
const TONE_S = 0.22;

const silenced = new Set();
let ringing = [];
let audio, timer;

export const maySound = () => Boolean(audio);

export const isLoud = (call) =>
  !call.stood_down && !call.own && !call.acknowledged_by.length && !silenced.has(call.id);

export function silence() {
  for (const id of ringing) silenced.add(id);
}

/** A new call sounds at once. */
export function soundFor(calls) {
  const loud = calls.filter(isLoud).map((each) => each.id);
  const isNew = loud.some((id) => !ringing.includes(id));
  ringing = loud;
  if (isNew) ring();
}

async function ring() {
  clearTimeout(timer);
  if (!audio) return;
  if (!ringing.length) return audio.suspend();
  timer = setTimeout(ring, REPEAT_MS);
  await audio.resume();
  const [tone, start] = [new OscillatorNode(audio, { type: "triangle" }), audio.currentTime];
  TONES_HZ.forEach((hz, index) => tone.frequency.setValueAtTime(hz, start + index * TONE_S));
  tone.connect(audio.destination);
  tone.start(start);
  tone.stop(start + TONES_HZ.length * TONE_S);
}

/** Safari lets sound start only inside a gesture, so it is started at the first, and then rests. */
function allowSound() {
  if (audio || !navigator.userActivation.isActive) return;
  audio = new AudioContext();
  audio.resume().then(ring);
  if (ringing.length) refresh();
}

addEventListener("click", allowSound);
addEventListener("keydown", allowSound);
