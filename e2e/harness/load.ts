/** Repeats each of `requests` without a pause for as long as `act` takes. It rejects if any of them does. */
export async function during(requests: (() => Promise<unknown>)[], act: () => Promise<unknown>) {
  let acting = true;
  const repeat = async (request: () => Promise<unknown>) => {
    while (acting) await request();
    await request();
  };
  await Promise.all([act(), ...requests.map(repeat)].map((work) => work.finally(() => (acting = false))));
}
