// The list of incidents. Like every view it has `load`, which fetches, and `render`, which draws.

const incidentLink = (incident) => href("incident", { q: incident.id });
const MEANINGS = ["Worth a look", "Look today", "An attack under way", "Our device is attacking"];
const SHOWN = [
  ["", "Not dismissed"], ["ongoing", "Ongoing"], ["new", "Not reviewed"], ["confirmed", "Confirmed"],
  ["dismissed", "Dismissed"], ["suppressed", "Suppressed"], ["all", "Everything"],
];
const PERIODS = [["", "Any time"], ["3600", "Last hour"], ["86400", "Last 24 hours"], ["604800", "Last 7 days"]];

function stateTags(incident) {
  return [
    incident.outcome === "succeeded" && tag("Succeeded", "strong"),
    incident.status !== "closed" && tag("Ongoing", "live"),
    incident.review !== "new" && tag(capital(incident.review), incident.review === "confirmed" ? "strong" : "plain"),
  ];
}

function incidentRows(incidents) {
  const columns = {
    Severity: (each) => severityBadge(each.severity),
    Incident: (each) => stacked([el("a.row", { href: incidentLink(each) }, kindTitle(each.kind)), stateTags(each)], each.summary),
    Device: (each) => stacked(each.device ? deviceName(each.device) : NONE, each.segment),
    "Began (UTC)": (each) => stacked(el("time", stamp(each.first_seen)), `${duration(epoch(each.last_seen) - epoch(each.first_seen))}, ${counted(each.flow_count, "flow")}`),
  };
  return el("div.incidents", table(columns, incidents, { link: incidentLink }));
}

const incidentTable = (found) => [incidentRows(found.items), pager(found)];

function severityTiles(counts, chosen) {
  return el("div.tiles", WORST_FIRST.map((rank) => {
    const severity = SEVERITIES[rank];
    const attributes = { href: hrefWith({ severity: chosen === severity ? null : severity }), "data-key": severity, "aria-current": chosen === severity && "true" };
    return el(`a.tile.${severity}`, attributes, el("span", capital(severity)), el("b", number(counts[rank])), muted(MEANINGS[rank]));
  }));
}

function noIncidents(params) {
  if (Object.keys(params).some((name) => name !== "sort")) {
    return emptyState("No incident matches", "Nothing passes all of these filters.", el("a.button", { href: href("incidents") }, "Clear the filters"));
  }
  if (REPORT) return emptyState("No incidents", `Nothing in these ${counted(REPORT.flows, "flow")} called for one.`);
  if (pulse.catching_up) return emptyState("Reading from Kafka", "Incidents appear here as they are read.");
  const fleet = el("a.button", { href: href("fleet") }, "See the fleet");
  if (!pulse.sensors || pulse.problems.length) {
    return emptyState("No incidents, but that proves nothing", pulse.sensors ? "Part of the system is not working." : "No sensor has reported yet.", fleet);
  }
  return emptyState("All quiet", "Nothing calls for a look. New incidents appear here by themselves.", fleet);
}

const incidentsView = {
  title: "Incidents",
  search: "Search by address, name, device or any word",
  signal: () => [pulse.changes, pulse.catching_up, pulse.sensors, pulse.problems.length, Math.floor(Date.now() / 60000)],

  load({ last, ...params }) {
    return source.get("incidents", last && !params.since ? { ...params, since: Date.now() / 1000 - last } : params);
  },

  filters: (found, params) => [
    picker("kind", "Kind", [["", "Any kind"], ...Object.entries(DATA.titles)]),
    !REPORT && picker("segment", "Segment", [["", "Any segment"], ...found.segments.map((name) => [name, name])]),
    !REPORT && picker("show", "State", SHOWN),
    !REPORT && !params.since && picker("last", "Period", PERIODS),
    picker("sort", "Order", [["", "Newest first"], ["severity", "Worst first"]]),
    params.since && el("a.button", { href: hrefWith({ since: null, until: null }), title: "Show any time" }, `From ${stamp(Number(params.since))} ×`),
  ],

  render: (found, params) => [
    severityTiles(found.counts, params.severity),
    found.total ? [card(null, timelineChart(found.timeline, params.severity)), card(null, incidentTable(found))] : card(null, noIncidents(params)),
  ],
};
