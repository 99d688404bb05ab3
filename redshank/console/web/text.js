// Numbers, times and names as people read them. Times are in UTC, as in the commands.

const SEVERITIES = ["low", "medium", "high", "critical"];
const WORST_FIRST = [3, 2, 1, 0];
const NONE = "–";

const sum = (values) => values.reduce((total, value) => total + value, 0);
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const label = (name) => capital(name.replaceAll("_", " "));
// A later release's kind goes by its own name.
const kindTitle = (kind) => (Object.hasOwn(DATA.titles, kind) ? DATA.titles[kind] : label(kind));
const number = (value) => value.toLocaleString("en-US", Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (share == null ? NONE : `${(share * 100).toFixed(1)}%`);
const epoch = (time) => (typeof time === "number" ? time : Date.parse(time) / 1000);
const stamp = (time) => new Date(epoch(time) * 1000).toISOString().slice(0, 19).replace("T", " ");
const deviceKey = (segment, device) => `${segment}/${device.mac || device.ip}`;
const deviceName = (device) => device.name || device.ip || device.mac || "Unknown";

function duration(seconds) {
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= 2 * size) return `${Math.round(seconds / size)} ${unit}`;
  }
  return seconds >= 1 ? `${Math.round(seconds)} s` : "<1 s";
}

function bytes(count) {
  const [unit, size] = [["GB", 1e9], ["MB", 1e6], ["kB", 1e3]].find(([, size]) => count >= size) ?? ["B", 1];
  return `${number(count / size)} ${unit}`;
}
