// A run's lenses, indexed, and how their risks, origins and signatures are worded.

const RISK_LOOKS = new Map([["medium", ["warn", "△"]], ["low", ["info", "▽"]], ["info", ["info", "▽"]]]);
const SIGNATURES = new Map(Object.entries({
  signed: ["good", "✓ signed", "The signature held for the key that was given when this run was loaded."],
  unsigned: ["warn", "! unsigned", "No signature came with this run."],
  not_checked: ["warn", "? signature not checked", "A signature came with this run, but no key was given. Use: runlake ingest --pub-key FILE"],
}));

function riskOf({ risk }) {
  const [tone, sign] = RISK_LOOKS.get(risk) ?? ["bad", "▲"];
  return risk && { tone, sign, words: `${sign} ${risk === "tainted" ? risk : `${spaced(risk)} risk`}` };
}

const isAgentsWord = (thing) => thing.trust_origin?.startsWith("agent_");
const trustWords = (thing) => thing.trust_origin && `${isAgentsWord(thing) ? "◇" : "◆"} ${spaced(thing.trust_origin)}`;
const linkWords = (line) => joined(spaced(line.kind), line.times > 1 && `×${number(line.times)}`, line.rule,
  line.confidence != null && `confidence ${line.confidence}`);

function signatureTag(signature) {
  const [tone, words, title] = SIGNATURES.get(signature) ?? [];
  return words && html("span", { class: `tag ${tone}`, title }, words);
}

class LensIndex {
  constructor(tables) {
    this.tables = tables;
    this.things = new Map(tables.lens_things.map((row) => [row.node_id, {
      ...row, id: row.node_id,
      text: [row.node_id, row.label, row.kind, row.subtype, row.risk, row.trust_origin, ...(row.places ?? [])].join(" ").toLowerCase(),
    }]));
    this.thingOfSeq = new Map([...this.things.values()].filter((it) => it.seq != null).map((it) => [String(it.seq), it]));
    this.links = grouped(tables.lens_links, (line) => `${line.lens}/${line.detail}`);
  }

  /** The chosen lens, in the form that the layouts take. */
  scene() {
    const { lens } = this.tables.lenses.find((it) => it.lens === state.lens) ?? this.tables.lenses[0];
    const detail = state.detail === "expanded" ? "expanded" : "summary";
    const layouts = this.tables.lens_scenes[`${lens}/${detail}`] ?? { node_ids: [], snake: [], bends: [] };
    const links = this.links.get(`${lens}/${detail}`) ?? [];
    const lines = links.filter((line) => !state.off.includes(line.is_derived ? "derived" : "observed"))
      .map((line) => ({ ...line, from: line.from_node_id, to: line.to_node_id }));
    const shown = new Set(lines.flatMap((line) => [line.from, line.to]));
    const nodes = layouts.snake.map((place) => this.things.get(layouts.node_ids[place])).filter((thing) => shown.has(thing.id));
    return { lens, detail, layouts, links, lines, nodes, shown };
  }

  /** The selected event or node, of those that pass a test. */
  selected(isShown = () => true) {
    return [this.thingOfSeq.get(state.event), this.things.get(state.node)].find((thing) => thing && isShown(thing));
  }
}
