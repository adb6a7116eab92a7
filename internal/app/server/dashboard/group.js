import { fill, find, keyed, labelled, make } from "./dom.js";
import { count, counted } from "./format.js";

/** @import { Child } from "./dom.js" */

/** @type {(heads: string[], rows: [id: string, ...cells: Child[]][]) => HTMLElement} */
const table = (heads, rows) => make("table", "",
  make("thead", "", make("tr", "", ...heads.map((head) => Object.assign(make("th", "", head), { scope: "col" })))),
  make("tbody", "", ...rows.map(([id, ...cells]) => keyed(id, make("tr", "", ...cells.map((cell, i) => labelled(heads[i] ?? "", make("td", "", cell))))))));

/**
 * Draws all the instances of a pipeline on Kafka. The rest of the page is about this one.
 * @param {Status} status
 */
export function drawGroup({ group }) {
  find("group-card", HTMLElement).hidden = !group;
  if (!group) return;
  const versions = new Set(group.members.map(({ version }) => version));
  fill("group",
    make("p", "figure",
      make("b", "", group.lag === null ? "–" : count(group.lag)),
      `records behind in all, with ${counted(group.members.length, "instance")} and ${counted(group.tasks.length, "task")}`,
      group.unowned > 0 && make("span", "pill bad", `${counted(group.unowned, "task")} without an owner`),
      group.moving > 0 && make("span", "pill warn", `${count(group.moving)} moving`),
      group.rebalancing && make("span", "pill warn", "rebalancing"),
      versions.size > 1 && make("span", "pill warn", `${versions.size} versions`)),
    Boolean(group.fault) && make("p", "notice bad", make("b", "", "This may be out of date. "), group.fault),
    make("div", "halves",
      table(["Instance", "Tasks", "Standbys", "Version"], group.members.map((member) =>
        [member.name, nameOf(member), count(member.tasks), count(member.standbys), make("code", "", member.version ?? "earlier")])),
      table(["Task", "Owner", "Standbys", "Lag"], group.tasks.map((task) =>
        [task.name, make("b", "", task.name), ownerOf(task), standbysOf(task), task.lag === null ? "–" : count(task.lag)]))));
}

/** @type {(member: Member) => HTMLElement} */
const nameOf = ({ name, self, address }) =>
  make("span", "", make("b", "", name), self && make("span", "quiet", " this one"), Boolean(address) && make("small", "", address));

/** @type {(task: GroupTask) => HTMLElement} */
const ownerOf = ({ owner, moving_to: next }) =>
  make("span", "", owner || make("span", "pill bad", "none"), Boolean(next) && make("small", "", `moving to ${next}`));

/** @type {(task: GroupTask) => string} */
const standbysOf = ({ standbys }) =>
  (standbys ?? []).map(({ member, warm, lag }) => `${member} (${warm ? "warm" : lag === null ? "opening" : `${count(lag)} behind`})`).join(", ") || "none";
