const ALPHANUMERIC = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/** Nine alphanumerics from 64-bit FNV-1a. It makes names, and is no defence against anyone. */
export function shortHash(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return Array.from({ length: 9 }, (_, digit) => ALPHANUMERIC[Number((hash / 62n ** BigInt(digit)) % 62n)]).join("");
}
