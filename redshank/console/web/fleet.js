// Sensors, workers and lag.

const waitingForKafka = () => card(null, emptyState("No word from Kafka yet", "This view fills in once the status topic has been read."));
const alarming = (count) => (count ? el("b.bad", number(count)) : "0");

function sensorState(sensor, problems) {
  const own = problems.filter((each) => each.current && each.subject === `sensor ${sensor.name} on ${sensor.segment}`);
  if (own.length) return [label(own[0].kind), "bad"];
  if (sensor.ended) return ["Finished", "plain"];
  // While the extractors are behind, so is our news of it.
  return sensor.silent ? ["Unknown", "bad"] : ["Running", "good"];
}

function workerState(worker) {
  if (worker.ended) return ["Stopped", "plain"];
  return worker.silent ? ["Silent", "bad"] : worker.stalled.length ? ["Stalled", "bad"] : ["Running", "good"];
}

function sensorTable({ sensors, problems, time }) {
  if (!sensors.length) return emptyState("No sensor has reported", "Start one, and an extractor to pass its word on.", el("code", "redshank sensor --interface eth0 --segment NAME"));
  const state = (sensor) => sensorState(sensor, problems);
  const columns = {
    Sensor: (each) => stacked(el("b", each.name), each.segment),
    State: (each) => tag(...state(each)),
    "Last heard": (each) => `${duration(time - each.last_seen)} ago`,
    "#Packets": (each) => number(each.counters.packets),
    "#Flows": (each) => number(each.flows_in),
    "#Kernel drops": (each) => alarming(each.counters.kernel_drops),
    "#Spool drops": (each) => alarming(each.counters.spool_drops),
    "#Clock skew": (each) => (each.clock_skew_seconds == null ? NONE : `${Math.round(each.clock_skew_seconds) || 0} s`),
  };
  const troubled = (sensor) => state(sensor)[1] === "bad";
  return table(columns, sensors.toSorted((a, b) => troubled(b) - troubled(a)), { tone: (each) => state(each)[1] });
}

function workerTable({ workers, time }) {
  const columns = {
    Service: (each) => stacked(el("b", capital(each.role)), each.name),
    State: (each) => tag(...workerState(each)),
    "Last heard": (each) => `${duration(time - each.last_seen)} ago`,
    Partitions: (each) => each.partitions.map((part) => part.partition).join(", ") || NONE,
  };
  return workers.length ? table(columns, workers, { tone: (each) => workerState(each)[1] }) : note("None has reported.");
}

function lagTable(lags) {
  const roles = [...new Set(lags.map((lag) => lag.role))].map((role) => lags.filter((lag) => lag.role === role));
  const columns = {
    Stage: (own) => el("b", `${capital(own[0].role)}s`),
    "#Partitions run": (own) => `${own.filter((lag) => lag.owned).length} of ${own.length}`,
    "#Waiting": (own) => number(sum(own.map((lag) => lag.messages))),
    "#Oldest": (own) => (own.some((lag) => lag.messages) ? duration(Math.max(...own.map((lag) => lag.seconds))) : NONE),
  };
  return table(columns, roles, { tone: (own) => (own.every((lag) => lag.owned) ? null : "bad") });
}

const fleetView = {
  title: "Fleet",
  signal: () => pulse.looked,
  load: () => source.get("fleet"),

  render(fleet) {
    if (!fleet.time) return waitingForKafka();
    const problem = (each) => el("li", tag(each.current ? "Now" : "Earlier", each.current ? "bad" : "plain"), el("span", el("b", capital(each.subject)), `: ${each.text}`));
    return [
      fleet.problems.length > 0 && card("Problems", el("ul.problems", fleet.problems.map(problem))),
      card("Sensors", sensorTable(fleet)),
      fleet.lags.length ? el("div.columns", card("Services", workerTable(fleet)), card("Lag", lagTable(fleet.lags))) : card("Services", workerTable(fleet)),
      note(`As of ${stamp(fleet.time)} UTC.`),
    ];
  },
};
