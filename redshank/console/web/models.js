// Model versions and their roll-out. It only shows: an order needs the signing key, which stays with `redshank models`.

const STAGES = { shadow: "Shadow", canary: "Canary", all: "All segments" };

function rollout({ catalogue, segments }) {
  const [order] = catalogue.orders;
  const running = [...new Set(segments.map((each) => each.model_version))];
  const steps = Object.entries(STAGES).map(([stage, text]) => el("li", { "aria-current": order?.stage === stage && "step" }, text));
  return [
    facts({
      "Deciding now": running.length ? running.map((version) => el("div", mono(version))) : "No detector has reported",
      Candidate: order?.candidate ? mono(order.candidate) : "None",
      Stage: order?.candidate ? el("ol.steps", steps) : null,
      "Last order": order ? stacked(capital(order.text), `${order.by}, ${stamp(order.time)} UTC`) : "None: each detector runs its local model",
    }),
    !catalogue.verified && catalogue.releases.length > 0 && note("Signers are not checked here: this console has no models.trusted_keys."),
    catalogue.refusals.map((reason) => el("p.problem", `Refused: ${reason}`)),
  ];
}

function segmentTable(segments) {
  const agreement = ({ trial }) => {
    if (!trial?.flows) return NONE;
    const verdict = trial.failure ? tag("Failed", "bad") : trial.passed && tag("Passed", "good");
    const flagged = `${counted(trial.flows, "flow")}; flags ${number(trial.flagged_by_candidate)} against ${number(trial.flagged_by_current)}`;
    return stacked(el("span.tags", el("span", percent(trial.agreed / trial.flows)), verdict), trial.failure || flagged);
  };
  const drift = ({ drift }) => {
    if (!drift) return muted("Needs a whole day");
    const moved = Object.keys(drift.from_past).slice(0, 4).join(", ");
    return stacked(drift.drifting ? tag("Drifting", "bad") : tag("Steady", "good"), moved && `Moved: ${moved}`);
  };
  const columns = {
    Segment: (each) => stacked(el("b", each.name), `Partition ${each.partition}`),
    Model: (each) => stacked(mono(each.model_version), each.student_only && "Overloaded: the student alone"),
    "#Flows scored": (each) => number(each.flows_scored),
    "Candidate's agreement": agreement,
    Drift: drift,
  };
  return table(columns, segments);
}

function entropyCharts(segments) {
  // Segments on one partition share its window, so the latest report speaks for all.
  const latest = new Map(segments.toSorted((a, b) => a.last_seen - b.last_seen).map((each) => [each.partition, each.entropy]));
  const names = [...new Set([...latest.values()].flatMap(Object.keys))];
  const cell = (name, value) => el("td", { title: `${name}: ${value ?? NONE}` }, el("i", { style: { height: `${100 * (value ?? 0)}%` } }), el("span.unseen", value));
  const row = ([partition, entropy]) => el(
    "tr",
    el("th", { scope: "row" }, stacked(`Partition ${partition}`, `Mean ${(sum(Object.values(entropy)) / Object.keys(entropy).length || 0).toFixed(2)}`)),
    names.map((name) => cell(name, entropy[name])),
  );
  const features = el("tfoot", el("tr", el("td"), names.map((name) => el("th", { scope: "col" }, el("span", name)))));
  return [
    note("How varied each feature is in a partition's recent flows, from 0 to 1. A flood or a scan makes many collapse."),
    el("div.entropy", { tabindex: 0, role: "group", "aria-label": "Entropy" }, el("table", el("tbody", [...latest].sort(([a], [b]) => a - b).map(row)), features)),
  ];
}

function releaseTable({ releases, orders: [order] }) {
  if (!releases.length) return note("None has been published. ", el("code", "redshank models publish"), " adds one.");
  const role = ({ version }) => (version === order?.candidate ? tag(STAGES[order.stage], "live") : version === order?.current && tag("Current", "good"));
  const columns = {
    Version: (each) => stacked(el("span.tags", mono(each.version), role(each)), each.note),
    Published: (each) => stacked(el("time", stamp(each.time)), each.by),
    "#False positives": (each) => percent(each.metrics.fpr),
    "#False negatives": (each) => percent(each.metrics.fnr),
  };
  return [table(columns, releases), note("Rates are per flow, on each version's own validation rows.")];
}

const modelsView = {
  title: "Models",
  signal: () => pulse.looked,
  load: () => source.get("models"),

  render(state) {
    if (!state.time || !state.catalogue) return waitingForKafka();
    const { segments, catalogue } = state;
    return [
      el("div.columns.even", card("Roll-out", rollout(state)), card("Versions", releaseTable(catalogue))),
      segments.length > 0 && [card("Segments", segmentTable(segments)), card("Entropy", entropyCharts(segments))],
    ];
  },
};
