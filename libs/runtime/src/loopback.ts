/** `address` is a host, with or without a port. */
export function isLoopback(address: string): boolean {
  return address === '::1' || /^(?:localhost|127\.\d+\.\d+\.\d+|\[::1\])(?:$|:\d+$)/i.test(address);
}
