// A stand-in for your own sign-in. The secret is the admin's token, and a tenant's is its name, signed with the secret.

const encoder = new TextEncoder();

export async function tokenFor(tenant: string, secret: string): Promise<string> {
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", encoder.encode(secret), algorithm, false, ["sign"]);
  const signature = new Uint8Array(await crypto.subtle.sign(algorithm, key, encoder.encode(tenant)));
  return Array.from(signature, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export async function roleOf(request: Request, tenant: string, secret: string) {
  const token = request.headers.get("authorization")?.match(/^Bearer (.+)$/)?.[1] ?? "";
  if (await isSame(token, secret)) return "admin";
  return (await isSame(token, await tokenFor(tenant, secret))) ? "member" : undefined;
}

/** Takes as long however much of the two agrees. */
async function isSame(one: string, other: string): Promise<boolean> {
  const digest = (text: string) => crypto.subtle.digest("SHA-256", encoder.encode(text));
  return crypto.subtle.timingSafeEqual(await digest(one), await digest(other));
}
