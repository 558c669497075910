import { svg } from "./dom.js";

const RING = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18";
const PATHS = {
  alert: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  apps: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  back: "m15 5-7 7 7 7",
  battery: "M3 8h16v9H3zM22 11v3M7 11v3M11 11v3",
  box: "m12 3 8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  check: "m5 12.5 4.5 4.5L19 7",
  clock: `${RING}M12 7.5V12l3 2`,
  cross: "M6 6l12 12M18 6 6 18",
  half: `${RING}v18M12 8h7.5M12 12h9M12 16h7.5`,
  key: "M8 11a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M11.5 12.5 20 4M16.5 7.5l3 3",
  list: "M9 6h11M9 12h11M9 18h11M4 6h.1M4 12h.1M4 18h.1",
  mail: "M3 5.5h18v13H3zM3 7l9 6.5L21 7",
  next: "m9 5 7 7-7 7",
  people: "M9 4a3.5 3.5 0 1 0 0 7a3.5 3.5 0 0 0 0-7M2.5 20a6.5 6 0 0 1 13 0M16 4.5a3.4 3.4 0 0 1 0 6M18.5 15a6 6 0 0 1 3 5",
  radio: "M12 11v10M8.5 6.5a5 5 0 0 0 0 7M15.5 6.5a5 5 0 0 1 0 7M5.5 3.5a9.2 9.2 0 0 0 0 13M18.5 3.5a9.2 9.2 0 0 1 0 13",
  send: "M12 20V5M5.5 11.5 12 5l6.5 6.5",
  spark: "M12 3c1 6 3 8 9 9-6 1-8 3-9 9-1-6-3-8-9-9 6-1 8-3 9-9z",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
