// Numbers and the node's terms, as a person would say them.

const UNITS = [[2 * 86400, 86400, "days"], [5400, 3600, "h"], [60, 60, "min"], [0, 1, "s"]];

export function duration(seconds) {
  const [, size, unit] = UNITS.find(([from]) => Math.abs(seconds) >= from);
  return `${Math.round(seconds / size)}\u00a0${unit}`;
}

export const ago = (seconds) => (seconds < 60 ? "just now" : `${duration(seconds)} ago`);

/** By this device's clock, since the node may not know the date. Its zone may not be the node's. */
export function moment(age_s) {
  const day = age_s > 43200 ? { month: "short", day: "numeric" } : {};
  const then = new Date(Date.now() - 1000 * age_s);
  return then.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit", timeZoneName: "short" });
}

export const number = (value) =>
  value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 });

export const count = (many, noun) => `${number(many)} ${noun}${many === 1 ? "" : "s"}`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const term = (name) => capital(name.replaceAll("_", " "));

export const hops = (many) => (many ? `over ${count(many, "hop")}` : "directly");

export const actor = (label) =>
  label
    .replace(/^owner$/, "you")
    .replace(/^agent:assistant/, "the agent")
    .replace(/^(app|device|token):/, "the $1 ")
    .replace(/ for owner$/, "");

const MEASURES = {
  actions: (many) => count(many, "action"),
  airtime: (s) => `${number(s)}\u00a0s on the air`,
  airtime_s: (s) => `${number(s)}\u00a0s on the air`,
  cpu_s: (s) => `${number(s)}\u00a0s of CPU`,
  energy_j: (j) => `about ${number(j)}\u00a0J`,
  lifetime_s: (s) => `a life of ${duration(s)}`,
  memory_bytes: (bytes) => `${size(bytes)} of memory`,
  network_bytes: (bytes) => `${size(bytes)} sent`,
  relay_bytes: (bytes) => `${size(bytes)} carried`,
  storage_bytes: (bytes) => `${size(bytes)} stored`,
  wakes: (many) => count(many, "wake"),
};

export function size(bytes) {
  const [scale, unit] = [[1e6, "MB"], [1e3, "kB"]].find(([from]) => bytes >= from) ?? [1, "bytes"];
  return `${number(bytes / scale)}\u00a0${unit}`;
}

export const amount = (resource, value) =>
  MEASURES[resource]?.(value) ?? `${number(value)} ${resource.replaceAll("_", " ")}`;

export const per = (seconds) =>
  ({ 0: "", 3600: " an hour", 86400: " a day" })[seconds] ?? ` in ${duration(seconds)}`;
