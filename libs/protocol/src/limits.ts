export const MAX_REQUEST_BYTES = 10 * 1024 * 1024;
export const MAX_ID_LENGTH = 256;
/** Each level of JSON is three in protobuf, whose parsers stop at 100. */
export const MAX_NESTING = 30;
export const MAX_REFERENCED_TASKS = 100;
export const MAX_PAGE_SIZE = 100;
export const DEFAULT_PAGE_SIZE = 50;
/** Official clients refuse events over 1 to 4 MB. */
export const HISTORY_BUDGET_BYTES = 512 * 1024;
