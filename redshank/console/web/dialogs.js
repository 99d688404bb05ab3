// What the operator's buttons ask before they act.

const field = (title, control) => el("label.field", title, control);
const checkbox = (name, value, text, checked) => el("label.check", el("input", { type: "checkbox", name, value, checked }), el("span", text));

// `details` turns the form's data into the rest of the request.
function askThenAct({ action, target, title, explanation, controls = [], details = () => ({}) }) {
  const problem = el("p.problem", { role: "alert" });
  const submit = el("button.primary", capital(action));
  const onsubmit = async (event) => {
    event.preventDefault();
    const form = new FormData(event.target);
    submit.disabled = true;
    submit.textContent = "Sending…";
    try {
      const done = await server.act({ do: action, target, note: form.get("note"), ...details(form) });
      dialog.close();
      toast(`Recorded: ${done.text}.`);
      await showContent();
    } catch (error) {
      problem.textContent = capital(error.message);
      submit.disabled = false;
      submit.textContent = capital(action);
    }
  };
  const dialog = el(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    el(
      "form",
      { onsubmit },
      el("h2", title),
      el("p.muted", explanation),
      controls,
      field("Note", el("input", { name: "note", maxlength: 2000, autocomplete: "off", placeholder: "Why, for the action log" })),
      problem,
      el("div.buttons", el("button", { type: "button", onclick: () => dialog.close() }, "Cancel"), submit),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

function confirmIncident(incident) {
  const names = DATA.categories.map((name) => el("option", name));
  askThenAct({
    action: "confirm",
    target: incident.id,
    title: "Confirm as an attack",
    explanation: "No suppression will hide it, and later models are tested on its flows.",
    controls: field("Category", el("select", { name: "category" }, el("option", { value: "" }, "As its kind suggests"), names)),
    details: (form) => ({ category: form.get("category") || null }),
  });
}

function dismissIncident(incident) {
  const hidesRepeats = incident.src_ip && (incident.dest_ip || incident.evidence.dest_port);
  const repeats = hidesRepeats ? "Its repeats stay silent for 30 days unless they are more severe, and the" : "The";
  askThenAct({
    action: "dismiss",
    target: incident.id,
    title: "Dismiss as a false alarm",
    explanation: `${repeats} next model learns its flows as normal.`,
    controls: incident.status !== "closed" && checkbox("accept", "yes", "Also accept this behaviour into the device's baseline", false),
    details: (form) => ({ accept: form.has("accept") }),
  });
}

function suppressIncident(incident) {
  const port = incident.evidence.dest_port;
  const isIp = (address) => address && !/^0x|^(\w\w:){5,7}\w\w$/.test(address);
  const terms = {
    kinds: `Kind: ${kindTitle(incident.kind)}`,
    segment: `Segment ${incident.segment}`,
    src: isIp(incident.src_ip) && `From ${incident.src_ip}`,
    dest: isIp(incident.dest_ip) && `To ${incident.dest_ip}`,
    ports: port && `Port ${port}`,
  };
  const spans = [["1", "A day"], ["7", "A week"], ["30", "30 days"], ["", "Until it is undone"]];
  askThenAct({
    action: "suppress",
    target: incident.id,
    title: "Suppress incidents like this",
    explanation: "They are still recorded, but not forwarded. Their traffic is never learnt as normal.",
    controls: [
      el("fieldset", el("legend", "Those that match all of"), Object.entries(terms).map(([name, text]) => text ? checkbox("match", name, text, true) : null)),
      field("For", el("select", { name: "days" }, spans.map(([value, text]) => el("option", { value, selected: value === "7" }, text)))),
      field("Only each week at (optional)", el("input", { name: "weekly", autocomplete: "off", placeholder: "Sat 02:00-04:00" })),
    ],
    details: (form) => ({ match: form.getAll("match"), days: Number(form.get("days")) || null, weekly: form.get("weekly").trim() || null }),
  });
}

function undoAction(action) {
  askThenAct({ action: "undo", target: action.id, title: "Undo this action", explanation: `${capital(action.text)}. It stays in the log.` });
}
