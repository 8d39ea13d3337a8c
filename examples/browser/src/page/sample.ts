export const SAMPLE_START = Date.UTC(2026, 2, 2, 6);

const SHOPS = ["Bakery", "Bookshop", "Café", "Cinema", "Florist", "Grocer", "Pharmacy", "Railway", "Taxi"];

/** Made-up card payments from 06:00 to 22:00, eight in each quarter of an hour. */
export function sampleFile(): File {
  const rows = Array.from({ length: 512 }, (_, i) => {
    const noise = Math.imul(i + 1, 0x9e3779b1) >>> 8;
    const seconds = Math.floor(112.5 * i) + (i % 8 === 0 ? 0 : noise % 90);
    const time = new Date(SAMPLE_START + 1000 * seconds).toISOString().replace(".000", "");
    const amount = (2 + (noise % 8900) / 100).toFixed(2);
    return [time, SHOPS[noise % SHOPS.length], `•••• ${1000 + (noise % 8999)}`, amount].join();
  });
  return new File([["time,merchant,card,amount", ...rows].join("\n")], "payments.csv");
}
