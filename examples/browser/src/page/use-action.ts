import { useState } from "preact/hooks";
import { explain } from "./format.ts";

export interface Action {
  busy: boolean;
  problem?: string;
  /** Does nothing while busy. Its control stays enabled, which keeps the keyboard's focus on it. */
  run(work: () => Promise<unknown>): void;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ busy: false });
  return {
    ...state,
    run(work) {
      if (state.busy) return;
      setState({ busy: true });
      work().then(
        () => setState({ busy: false }),
        (error: unknown) => setState({ busy: false, problem: explain(error) }),
      );
    },
  };
}
