/** An expected way for a command to fail. Its message says all that the reader needs, so no stack is printed. */
export class Failure extends Error {}
