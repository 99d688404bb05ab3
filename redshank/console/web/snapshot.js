// In a report this takes the server's place, and gives the answers of queries.py from the data in the page.

function snapshotSource({ incidents, devices, paging }) {
  const mentions = (words, query = "") => query.toLowerCase().split(/\s+/).every((word) => words.includes(word));
  const reviewed = ({ row, incident }) => ({ ...incident, review: row.review, actions: [] });

  function paged(items, wanted) {
    const page = Math.max(1, Math.min(Number(wanted.page) || 1, Math.ceil(items.length / paging.size)));
    return { total: items.length, size: paging.size, page, items: items.slice((page - 1) * paging.size, page * paging.size) };
  }

  // It has no filter by state: a report holds suppressed incidents only if they were asked for.
  function passes(row, { since = -Infinity, until = Infinity, q, ...wanted }) {
    const named = ["kind", "segment", "device"].every((field) => !wanted[field] || row[field] === wanted[field]);
    return named && row.began >= since && row.began < until && mentions(row.words, q);
  }

  function timeline(rows) {
    const [first, last] = [rows.at(-1)?.began ?? 0, rows[0]?.began ?? 0];
    const step = paging.steps.find((step) => (last - first) / step < paging.bars - 1);
    const start = Math.floor(first / step) * step;
    const bars = Array.from({ length: Math.floor((last - start) / step) + 1 }, () => [0, 0, 0, 0]);
    for (const row of rows) bars[Math.floor((row.began - start) / step)][row.rank]++;
    return { start, step, bars };
  }

  const views = {
    incidents(wanted) {
      const found = incidents.filter(({ row }) => passes(row, wanted)).sort((a, b) => b.row.began - a.row.began);
      const rows = found.map(({ row }) => row);
      const listed = found.filter(({ incident }) => !wanted.severity || incident.severity === wanted.severity);
      if (wanted.sort === "severity") listed.sort((a, b) => b.row.rank - a.row.rank);
      const counts = SEVERITIES.map((_, rank) => rows.filter((row) => row.rank === rank).length);
      return { ...paged(listed.map(reviewed), wanted), counts, timeline: timeline(rows), segments: [] };
    },
    incident: ({ q }) => incidents.filter(({ row }) => row.id === q).map(reviewed)[0] ?? null,
    devices(wanted) {
      const words = (device) => [device.name, device.ip, device.mac, device.owner, device.segment].join(" ").toLowerCase();
      return paged(devices.filter((each) => (!wanted.device || each.key === wanted.device) && mentions(words(each), wanted.q)), wanted);
    },
  };
  return { get: async (view, params = {}) => views[view](params) };
}

const REPORT = DATA.snapshot;
const source = REPORT ? snapshotSource(REPORT) : server;
