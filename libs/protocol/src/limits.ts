/** A value costs some hundred bytes once parsed, however few it takes on the wire. */
export const MAX_REQUEST_VALUES = 200_000;
export const MAX_PARTS = 1000;
export const MAX_PUSH_CONFIGS = 10;
export const MAX_ID_LENGTH = 256;
/** Each level of JSON is three in protobuf, whose parsers stop at 100. */
export const MAX_NESTING = 30;
export const MAX_REFERENCED_TASKS = 100;
export const MAX_PAGE_SIZE = 100;
export const DEFAULT_PAGE_SIZE = 50;
/** Official clients refuse events over 1 to 4 MB. */
export const HISTORY_BUDGET_BYTES = 512 * 1024;
