// The action log: all feedback, from the console and from the commands.

const ACTION_NAMES = { mark: "Verdict", suppress: "Suppression", undo: "Undo", retrain: "Retraining" };

function actionTable(actions) {
  const what = (each) => (each.incident ? el("a", { href: href("incident", { q: each.incident }) }, each.text) : each.text);
  const undo = (each) => pulse.role === "operator" && el("button.small", { "data-key": each.id, onclick: () => undoAction(each) }, "Undo");
  const columns = {
    "When (UTC)": (each) => stacked(el("time", stamp(each.time)), each.by),
    Type: (each) => ACTION_NAMES[each.type],
    Action: (each) => stacked(what(each), each.note),
    State: (each) => (each.in_force ? el("span.tags", tag("In force", "good"), undo(each)) : NONE),
  };
  return table(columns, actions);
}

const actionsView = {
  title: "Actions",
  signal: () => pulse.changes,
  load: ({ show = "all", page }) => source.get("actions", { show, page }),

  filters() {
    const exporter = (text, name) => el("button", { onclick: () => server.download(name).catch((error) => toast(error.message)) }, text);
    return [picker("show", "State", [["", "All actions"], ["active", "In force"]]), exporter("Export CSV", "actions.csv"), exporter("Export JSON lines", "actions.jsonl")];
  },

  render(found) {
    const none = emptyState("No actions", "Confirm, dismiss or suppress an incident, and it is recorded here with who did it and when.");
    return card(null, found.total ? [actionTable(found.items), pager(found)] : none);
  },
};
