type LogMethod = (fields: Record<string, unknown>, message: string) => void;

/** The part of pino's interface that the runtime uses. An error goes in the field `err`. */
export interface Logger {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
  child(fields: Record<string, unknown>): Logger;
}
