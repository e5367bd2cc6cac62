import { type DescMessage, fromJson, type JsonValue, type MessageJsonType, toJson } from '@bufbuild/protobuf';
import { isFieldError } from '@bufbuild/protobuf/reflect';
import { invalidParams, messageOf } from './errors.js';

/** Reads any spelling that ProtoJSON allows and gives the one that it writes, without unknown fields. */
export function canonicalJson<Desc extends DescMessage>(
  schema: Desc,
  json: unknown,
  name: string,
): MessageJsonType<Desc> {
  try {
    return toJson(schema, fromJson(schema, json as JsonValue, { ignoreUnknownFields: true })) as MessageJsonType<Desc>;
  } catch (error) {
    const cause = error instanceof Error ? error.cause : undefined;
    if (!isFieldError(cause)) throw invalidParams(name, `is malformed: ${messageOf(error)}`);
    const field = cause.field();
    throw invalidParams(field.localName, `of ${field.parent.name} is malformed: ${cause.message}`);
  }
}
