/** For `describe.skipIf`, on tests that would take `npm test` past five minutes. .ci/run includes them. */
export const noSlow = !process.env.KEYMOOT_SLOW;
