import { compileEmbedded } from "#platform";
import type * as bindings from "../../wasm/joint-client.js";
import { explainLoadFailure } from "../core.ts";

export type JointModule = typeof bindings;

let loading: Promise<JointModule> | undefined;

/** The client's side of joint keys. It is a module of its own, so that only those who use them download it. */
export function loadJointModule(): Promise<JointModule> {
  loading ??= (async () => {
    const [joint, embedded] = await Promise.all([
      import("../../wasm/joint-client.js"),
      import("embedded:joint-wasm"),
    ]);
    await joint.default({ module_or_path: await compileEmbedded(embedded.default) });
    return joint;
  })().catch((cause: unknown) => {
    loading = undefined;
    throw explainLoadFailure(cause, false);
  });
  return loading;
}
