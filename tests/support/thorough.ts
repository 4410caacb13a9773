/** Whether to repeat in a second browser, and at full size, what `npm test` has time for only once. */
export const THOROUGH = Boolean(process.env.FENCELOG_THOROUGH);
