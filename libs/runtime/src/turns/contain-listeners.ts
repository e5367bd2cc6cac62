type Listener = Parameters<AbortSignal['addEventListener']>[1];

/** Node makes a listener's error an uncaught exception, so one caller's cancel could end every turn on the node. */
export function containListeners(signal: AbortSignal, report: (error: unknown) => void): AbortSignal {
  const wrappers = new WeakMap<Listener, (event: Event) => void>();
  const wrap =
    (listener: Listener) =>
    async (event: Event): Promise<void> => {
      try {
        const handle: (event: Event) => unknown =
          typeof listener === 'function' ? listener.bind(signal) : listener.handleEvent.bind(listener);
        await handle(event);
      } catch (error) {
        report(error);
      }
    };
  const { prototype } = EventTarget;
  signal.addEventListener = (...[type, listener, options]: Parameters<AbortSignal['addEventListener']>): void => {
    const contained = wrap(listener);
    const wrapper = wrappers.get(listener) ?? ((event: Event): void => void contained(event));
    wrappers.set(listener, wrapper);
    prototype.addEventListener.call(signal, type, wrapper, options);
  };
  signal.removeEventListener = (...[type, listener, options]: Parameters<AbortSignal['removeEventListener']>): void => {
    prototype.removeEventListener.call(signal, type, wrappers.get(listener) ?? listener, options);
  };
  return signal;
}
