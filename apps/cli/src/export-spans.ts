import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';

/** Sends spans where the standard OTEL_ variables say. Gives the function that sends the last of them. */
export function exportSpans(): () => Promise<void> {
  const named = defaultResource().merge(resourceFromAttributes({ 'service.name': 'a2a-cluster' }));
  const resource = named.merge(detectResources({ detectors: [envDetector] }));
  const provider = new NodeTracerProvider({
    resource,
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
  });
  provider.register();
  // A collector that is down is no reason to stop uncleanly.
  return () => provider.shutdown().catch(() => undefined);
}
