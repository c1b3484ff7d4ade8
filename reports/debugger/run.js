// One run's tables, indexed. Figures come ready from SQL: time travel here only picks the version for an event.

const versionAt = (versions, seq) => versions?.findLast((it) => it.from_seq <= seq && !(it.to_seq <= seq));
const itemKey = (kind, id) => `${kind}:${id}`;

function withTimes(row) {
  const copy = { ...row };
  for (const name in row) if (name.endsWith("_at") || name === "timestamp") copy[name] = Date.parse(row[name]);
  return copy;
}

class Run {
  constructor(tables) {
    this.tables = tables;
    this.facts = withTimes(tables.run);
    this.id = this.facts.run_id;
    this.events = tables.events.map(withTimes);
    this.placeOfSeq = new Map(this.events.map((event, place) => [event.seq, place]));
    this.headSeq = this.events.at(-1)?.seq ?? this.facts.events;
    this.items = grouped(tables.items.map(withTimes), (item) => itemKey(item.kind, item.id));
    this.itemsOfKind = grouped(this.items.values(), ([item]) => item.kind);
    this.itemsOfNode = grouped(this.items.values(), (versions) => versions.at(-1).node_id);
    this.usage = grouped(tables.usage, (row) => itemKey(row.measure, row.node_id ?? ""));
    this.causes = new Map(tables.root_causes.map((cause) => [cause.node_id ?? null, cause]));
    this.linksInto = grouped(tables.causal_links, (link) => itemKey(link.kind, link.id));
    this.linksFrom = grouped(tables.causal_links, (link) => itemKey(link.cause_kind, link.cause_id));
    this.lenses = new LensIndex(tables);
    this.hasSlack = tables.nodes.some((node) => node.slack_ms != null);
    this.indexNodes();
    this.indexEvents();
  }

  indexNodes() {
    const histories = grouped(this.tables.node_history, (version) => version.node_id);
    const nodes = this.tables.nodes.map((row) => ({
      ...withTimes(row), id: row.node_id, label: row.name ?? row.node_id, history: histories.get(row.node_id), events: [],
    }));
    this.nodes = new Map(nodes.map((node) => [node.id, node]));
    this.children = grouped(nodes, (node) => node.parent_node_id);
    this.plainNodes = nodes;
    for (const row of this.tables.key_nodes) {
      Object.assign(this.nodes.get(row.node_id), { keyParentId: row.key_parent_id, batchId: row.batch_id });
    }
    for (const row of this.tables.edit_batches) {
      const batch = row.member_ids.map((id) => this.nodes.get(id));
      const label = joined(counted(batch.length, "edit"), row.files && counted(row.files, "file"));
      this.nodes.set(row.batch_id, {
        ...withTimes(row), id: row.batch_id, label, kind: batch[0].kind, batch, keyParentId: row.key_parent_id, events: [],
      });
    }
    for (const node of this.nodes.values()) {
      const names = (this.itemsOfNode.get(node.id) ?? []).flatMap(([item]) => [item.name, item.agent_id]);
      node.text = [node.id, node.label, node.kind, ...names].join(" ").toLowerCase();
    }
    for (const node of nodes) if (node.batchId) this.nodes.get(node.batchId).text += ` ${node.text}`;
  }

  indexEvents() {
    let clock = this.events.find((event) => event.timestamp != null)?.timestamp;
    for (const event of this.events) {
      event.clock = clock = event.timestamp > clock ? event.timestamp : clock;
      for (const node of (event.node_ids ?? []).map((id) => this.nodes.get(id))) {
        node.events.push(event);
        this.nodes.get(node.batchId)?.events.push(event);
      }
    }
    this.startedAt = least([this.facts.started_at, this.events[0]?.clock, ...this.plainNodes.map((it) => it.started_at)]);
    this.endedAt = most([clock, ...this.plainNodes.map((node) => node.ended_at)]);
  }

  event(seq) {
    return this.events[this.placeOfSeq.get(seq)];
  }

  timeAt(seq) {
    return seq === this.headSeq ? this.endedAt : this.event(seq)?.clock;
  }

  /** Undefined before the node exists. A batch has the gravest status among its edits. */
  statusOf(node, seq) {
    if (!node.batch) return versionAt(node.history, seq)?.status;
    const statuses = node.batch.map((member) => this.statusOf(member, seq)).filter(Boolean);
    return ["failed", "running"].find((it) => statuses.includes(it)) ?? statuses.find((it) => it !== "succeeded") ?? statuses[0];
  }

  usageOf(nodeId, measure, seq) {
    return versionAt(this.usage.get(itemKey(measure, nodeId ?? "")), seq);
  }

  itemsAt(histories, seq) {
    return (histories ?? []).map((versions) => versionAt(versions, seq)).filter(Boolean);
  }

  /** The nodes that contain one, innermost first. Parent links may form a cycle. */
  containers(node) {
    const found = new Set([node]);
    for (const inner of found) if (this.nodes.has(inner.parent_node_id)) found.add(this.nodes.get(inner.parent_node_id));
    return [...found].slice(1);
  }

  /** A node and all inside it, in the order of an outline. */
  family(node, found = new Set()) {
    for (const pending = [node]; pending.length; ) {
      const next = pending.pop();
      if (found.has(next)) continue;
      found.add(next);
      for (const member of (next.batch ?? this.children.get(next.id) ?? []).toReversed()) pending.push(member);
    }
    return found;
  }

  /** What differs after one event from how it stood after an earlier one. */
  changes(before, seq) {
    const nodes = new Map();
    for (const node of this.nodes.values()) {
      const [was, is] = [this.statusOf(node, before), this.statusOf(node, seq)];
      if (was !== is) nodes.set(node.id, { node, was, is });
    }
    const items = this.itemsAt([...this.items.values()], seq).filter((item) => item.from_seq > before);
    return { nodes, items: new Set(items) };
  }
}
