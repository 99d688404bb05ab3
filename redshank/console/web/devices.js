// The devices, what each is, and what it normally does.

const deviceLink = (key) => href("device", { device: key });
const deviceSignal = () => [pulse.changes, Math.floor(Date.now() / 15000)];

function serviceTags(names, most = Infinity) {
  if (!names.length) return NONE;
  return el("span.tags", names.slice(0, most).map((name) => tag(name)), names.length > most && muted(`+${names.length - most}`));
}

function incidentCounts(counts) {
  const badges = WORST_FIRST.filter((rank) => counts[rank]).map((rank) => el(`span.badge.${SEVERITIES[rank]}`, `${number(counts[rank])} ${SEVERITIES[rank]}`));
  return badges.length ? el("span.tags", badges) : muted("None");
}

// The detectors of earlier releases report only devices with a baseline, and do not say so.
const baselineOf = ({ profile }) => (profile?.has_baseline === false ? null : profile);

function identity({ vendor, brand, type, profile }) {
  if (!profile?.type) return { Brand: brand, Maker: vendor, "Likely type": type };
  return {
    Brand: brand,
    Maker: vendor,
    "Likely type": stacked(type, profile.type_reason),
    Serves: serviceTags(profile.serves),
    "Calls by name": serviceTags(profile.calls),
    State: profile.learning ? "Still being learnt" : "Learnt",
  };
}

function habits({ profile, leftOut }) {
  if (leftOut) return note("Its habits are left out, to keep this report small.");
  if (!baselineOf({ profile })) return note("It has no baseline: it has not been seen to open a connection of its own.");
  return facts({
    "On the internet": serviceTags(profile.services),
    "On its neighbours": serviceTags(profile.local_services),
    Peers: number(profile.peers),
    "Largest upload": profile.peak_upload_bytes ? `${bytes(profile.peak_upload_bytes)} in some three hours` : NONE,
    "Active hours (UTC)": [hoursChart(profile.active_hours_utc), el("div.ticks.day", ["0", "6", "12", "18", "24"].map((hour) => el("span", hour)))],
    "Watched for": duration(profile.hours_watched * 3600),
  });
}

const devicesView = {
  title: "Devices",
  search: "Search by name, address or type",
  signal: deviceSignal,
  load: (params) => source.get("devices", params),

  render(found, params) {
    if (!found.total) {
      const why = "A device appears once it has sent or answered anything on a watched segment, from an address in the home networks.";
      return card(null, params.q ? emptyState("No device matches", "Try part of a name, an address or a MAC.") : emptyState("No devices yet", why));
    }
    const columns = {
      Device: (each) => stacked(el("a.row", { href: deviceLink(each.key) }, deviceName(each)), [each.segment, each.owner].filter(Boolean).join(" · ")),
      Address: (each) => stacked(mono(each.ip), each.mac && mono(each.mac)),
      "Likely type": ({ type, vendor, brand }) => (type ? stacked(type === "unknown" ? muted(type) : type, brand ?? vendor) : NONE),
      "Normally uses": ({ profile, leftOut }) => (baselineOf({ profile }) ? serviceTags([...new Set([...profile.services, ...profile.local_services])], 4) : muted(leftOut ? "Left out" : "No baseline")),
      "Active hours": (each) => (baselineOf(each) ? hoursChart(each.profile.active_hours_utc) : NONE),
      Incidents: (each) => incidentCounts(each.incidents),
    };
    return card(null, table(columns, found.items, { link: (each) => deviceLink(each.key) }), pager(found));
  },
};

const deviceView = {
  under: "devices",
  signal: deviceSignal,

  async load({ device = "none", page }) {
    const [devices, incidents] = await Promise.all([source.get("devices", { device }), source.get("incidents", { device, page, show: "all" })]);
    return { device: devices.items[0], incidents };
  },

  render({ device, incidents }) {
    if (!device) return [backLink("devices"), card(null, emptyState("No such device", "No detector knows it, and it has no incident here."))];
    const { segment, vlan, owner, criticality } = device;
    return [
      backLink("devices"),
      heading(deviceName(device)),
      el(
        "div.columns",
        card("What it normally does", habits(device)),
        card("Facts", facts({ Address: mono(device.ip), MAC: mono(device.mac), ...identity(device), Segment: segment, VLAN: vlan, Owner: owner, Criticality: criticality })),
      ),
      card("Its incidents", incidents.total ? incidentTable(incidents) : note("None.")),
    ];
  },
};
