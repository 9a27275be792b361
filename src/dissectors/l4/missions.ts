import { secondsBetween } from "../../analysis/moments.js";
import type { Roster } from "../../analysis/roster.js";
import { clockText, namesText, type Row, type SummaryPart } from "../../analysis/summary/part.js";
import { headlineOf } from "../../analysis/transfer-facts.js";
import type { Moment } from "../../capture/frame.js";
import type { Transfer } from "../../engine/events.js";
import { hashOfBytes } from "../../reassembly/hash.js";
import { readMission, settingValue } from "./egg/mission.js";

const MAX_MISSIONS_KEPT = 200;
const MAX_DELIVERIES_KEPT = 64;
/** The same egg within this time is the same mission, going to another pod. */
const SAME_MISSION_SECONDS = 60;

export interface MissionSummary extends Moment {
  readonly size: number;
  readonly complete: boolean;
  readonly map: string | undefined;
  readonly scenario: string | undefined;
  readonly pilots: readonly {
    readonly address: string;
    readonly name: string | undefined;
    readonly vehicle: string | undefined;
  }[];
  /** `seconds` runs from the first chunk to the last. */
  readonly deliveries: { readonly dst: string; readonly frame: number; readonly seconds: number }[];
}

export class Missions implements SummaryPart {
  readonly key = "missions";
  readonly title = "Missions";
  readonly rowsShown = 4;
  readonly list: MissionSummary[] = [];
  omitted = 0;
  private recent: { readonly mission: MissionSummary; readonly hash: number } | undefined = undefined;

  constructor(private readonly roster: Roster) {}

  rows(): Row[] {
    return this.list.map(({ time, map, scenario, size, complete, pilots, deliveries }) => {
      const slowest = Math.max(...deliveries.map(({ seconds }) => seconds));
      const outcome = complete
        ? `in ${deliveries.length > 1 ? "at most " : ""}${(slowest * 1000).toFixed(0)} ms`
        : "incomplete";
      const pods = namesText(
        this.roster,
        deliveries.map(({ dst }) => dst),
      );
      return {
        cells: [
          clockText(time),
          `${map ?? "unknown map"}, ${scenario ?? "unknown scenario"}:`,
          `${size} bytes to ${pods} ${outcome}`,
        ],
        list: pilots.map(({ address, name, vehicle }) => `${name ?? address} (${vehicle ?? "no vehicle"})`),
      };
    });
  }

  transfer(transfer: Transfer): void {
    if (transfer.protocol !== "l4") return;
    const { dst, frame, first, data, size, complete } = transfer;
    const delivery = { dst, frame, seconds: secondsBetween(first, transfer) };
    const hash = hashOfBytes(data);
    if (complete && this.recent?.hash === hash && isSameMission(this.recent.mission, transfer)) {
      this.recent.mission.deliveries.push(delivery);
    } else if (this.list.length >= MAX_MISSIONS_KEPT) {
      this.omitted++;
    } else {
      const { map, scenario } = headlineOf(transfer);
      const pilots = (complete ? readMission(data).pilots : [])
        .slice(0, MAX_DELIVERIES_KEPT)
        .map(({ address, settings }) => {
          return { address, name: settingValue(settings, "name"), vehicle: settingValue(settings, "vehicle") };
        });
      const mission = {
        frame: first.frame,
        time: first.time,
        size,
        complete,
        map,
        scenario,
        pilots,
        deliveries: [delivery],
      };
      this.list.push(mission);
      this.recent = complete ? { mission, hash } : this.recent;
    }
  }
}

function isSameMission(mission: MissionSummary, transfer: Transfer): boolean {
  const { deliveries } = mission;
  const isNewPod = deliveries.length < MAX_DELIVERIES_KEPT && deliveries.every(({ dst }) => dst !== transfer.dst);
  const isSoon = secondsBetween(mission, transfer) < SAME_MISSION_SECONDS;
  return isNewPod && isSoon && mission.size === transfer.size;
}
