import * as sdk from '@a2a-js/sdk';
import { A2AService as officialService } from '@a2a-js/sdk/server/grpc';
import { fromBinary, fromJson, ScalarType, toBinary, toJson } from '@bufbuild/protobuf';
import { describe, expect, test } from 'vitest';
import { A2AService } from '@a2a/protocol';

const WELL_KNOWN = {
  'google.protobuf.Struct': { key: ['value', 1.5, true, { nested: 'yes' }] },
  'google.protobuf.Value': { key: 'value' },
  'google.protobuf.Timestamp': '2026-01-02T03:04:05.678Z',
};
/** Enough for every pair of choices in two nested oneofs of five, and for every enum value. */
const VARIANTS = Array.from({ length: 25 }, (_, index) => index);

/** A message with every field set, each to a value of its own. */
function sample(desc, variant) {
  if (desc.typeName in WELL_KNOWN) return WELL_KNOWN[desc.typeName];
  const entries = desc.members.map((member) => {
    const field = member.kind === 'oneof' ? member.fields[variant % member.fields.length] : member;
    const inner = member.kind === 'oneof' ? Math.floor(variant / member.fields.length) : variant;
    const value = valueOf(field, inner);
    return [field.jsonName, { list: [value], map: { key: value } }[field.fieldKind] ?? value];
  });
  return Object.fromEntries(entries);
}

function valueOf(field, variant) {
  if (field.message) return sample(field.message, variant);
  if (field.enum) return field.enum.values[1 + (variant % (field.enum.values.length - 1))].name;
  return {
    [ScalarType.STRING]: field.name,
    [ScalarType.INT32]: field.number,
    [ScalarType.BOOL]: true,
    [ScalarType.BYTES]: 'AQID',
  }[field.scalar];
}

function reachable(desc, found = new Set()) {
  if (desc.typeName.startsWith('google.') || found.has(desc)) return found;
  found.add(desc);
  for (const { message } of desc.fields) if (message) reachable(message, found);
  return found;
}

test('the service has the methods of the official one', () => {
  const ours = A2AService.methods.map(({ name, methodKind }) => [
    `/${A2AService.typeName}/${name}`,
    methodKind !== 'unary',
  ]);
  const theirs = Object.values(officialService).map(({ path, responseStream }) => [path, responseStream]);
  expect(Object.fromEntries(ours)).toEqual(Object.fromEntries(theirs));
});

describe.each(A2AService.methods.map((method) => [method.name, method]))('%s', (_name, method) => {
  test.each([
    ['request', method.input],
    ['response', method.output],
  ])('the official SDK reads our %s, in binary and in JSON, and writes it back the same', (side, desc) => {
    const official = officialService[method.localName];
    for (const variant of VARIANTS) {
      const json = sample(desc, variant);
      const decoded = official[`${side}Deserialize`](Buffer.from(toBinary(desc, fromJson(desc, json))));
      expect(toJson(desc, fromBinary(desc, official[`${side}Serialize`](decoded)))).toEqual(json);
      if (desc.name === 'Empty') continue;
      // Only this shows two fields of one type whose numbers were swapped.
      expect(sdk[desc.name].toJSON(decoded)).toEqual(json);
      expect(sdk[desc.name].toJSON(sdk[desc.name].fromJSON(json))).toEqual(json);
    }
  });
});

test('no message lacks a field that the official SDK has', () => {
  const all = new Set();
  for (const { input, output } of A2AService.methods) reachable(output, reachable(input, all));
  const exported = [...all].filter(({ name }) => sdk[name]);
  expect(exported.length).toBeGreaterThan(30);
  for (const desc of exported) {
    expect(desc.members.map(({ localName }) => localName).sort(), desc.name).toEqual(
      Object.keys(sdk[desc.name].fromJSON({})).sort(),
    );
  }
});
