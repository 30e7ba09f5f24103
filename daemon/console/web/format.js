// Numbers as people read them. Each function gives a dash for an unknown value.
const unlessNull = (format) => (value) => (value == null ? "–" : format(value));

const short = (value) => String(Number(value.toPrecision(3)));

export const count = unlessNull((n) => Math.round(n).toLocaleString("en"));

export const compact = unlessNull((n) => n.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }));

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** duration takes seconds. */
export const duration = unlessNull((seconds) => {
  if (seconds < 0.9995) return `${short(Math.max(seconds, 0) * 1000)} ms`;
  if (seconds < 60) return `${short(seconds)} s`;
  if (seconds < 3600) return `${short(seconds / 60)} min`;
  return seconds < 86400 ? `${short(seconds / 3600)} h` : `${short(seconds / 86400)} d`;
});

export const bytes = unlessNull((n) => {
  const unit = Math.min(Math.floor(Math.log10(Math.max(n, 1)) / 3), 4);
  return `${short(n / 1000 ** unit)} ${["B", "kB", "MB", "GB", "TB"][unit]}`;
});

/** time takes seconds since 1970, and gives the date too unless it is today's. */
export const time = unlessNull((seconds) => {
  const date = new Date(seconds * 1000);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString("en-GB") : date.toLocaleString("sv");
});

/** place says where a refresh runs. */
export const place = ({ computing_resource, workers }) => computing_resource === "local" ? "daemon" : workers ?? "no worker";
