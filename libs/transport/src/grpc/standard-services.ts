import { type DescFile, type DescService, toBinary } from '@bufbuild/protobuf';
import { FileDescriptorProtoSchema } from '@bufbuild/protobuf/wkt';
import type { Server } from '@grpc/grpc-js';
import { loadSync, type PackageDefinition } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import { HealthImplementation, protoPath as healthProto } from 'grpc-health-check';

const HEALTH_CHECK_MS = 250;

/** Adds health checking, which follows readiness, and reflection. Gives the function that stops the first. */
export function addStandardServices(
  server: Server,
  services: readonly DescService[],
  isReady: () => boolean,
): () => void {
  const health = new HealthImplementation();
  let wasReady: boolean | undefined;
  const report = (): void => {
    if (wasReady === isReady()) return;
    wasReady = isReady();
    for (const name of ['', ...services.map(({ typeName }) => typeName)])
      health.setStatus(name, wasReady ? 'SERVING' : 'NOT_SERVING');
  };
  report();
  const timer = setInterval(report, HEALTH_CHECK_MS);
  health.addToServer(server);

  const files = new Set(services.flatMap(({ file }) => withImports(file)));
  const fileDescriptorProtos = Array.from(files, ({ proto }) =>
    Buffer.from(toBinary(FileDescriptorProtoSchema, proto)),
  );
  // Of a definition, the reflection service reads only these.
  const a2a = { fileDescriptorProtos } as unknown as PackageDefinition[string];
  new ReflectionService({ a2a, ...loadSync(healthProto) }).addToServer(server);
  return () => {
    clearInterval(timer);
    report();
  };
}

function withImports(file: DescFile): DescFile[] {
  return [file, ...file.dependencies.flatMap(withImports)];
}
