// What drafting the text that a schema forces gains.

import { NOTHING_SAVED, fixture } from '../lib/programs.js';
import { serve } from '../lib/serve.js';
import { interleave } from './results.js';

const TEXT = { type: 'string', maxLength: 24 };
const NUMBER = { type: 'integer', minimum: 0, maximum: 9999 };
const PROPERTIES = {
  customer_first_and_last_name: TEXT,
  customer_city_of_residence: TEXT,
  customer_age_in_whole_years: NUMBER,
  number_of_orders_placed_this_year: NUMBER,
  is_subscribed_to_the_newsletter: { type: 'boolean' },
  preferred_method_of_payment: TEXT,
};
const SCHEMA = {
  type: 'object',
  properties: PROPERTIES,
  required: Object.keys(PROPERTIES),
  additionalProperties: false,
};
const SHOPS = ['a bakery', 'a book shop', 'a garden centre', 'a bicycle shop', 'a pharmacy'];

export async function underSchema() {
  const settings = {
    model: process.env.MODEL ?? fixture('smol-360m'),
    ...NOTHING_SAVED,
    'ctx-size': 2048,
    temp: 0,
  };
  const servers = [await serve(settings), await serve({ ...settings, 'spec-type': 'none' })];
  /** @type {string[][]} */
  const texts = [[], []];
  const [ours, peer] = servers.map((server, side) => async () => {
    const content = `Make up a customer of ${SHOPS[texts[side].length]}, as JSON.`;
    const response_format = { type: 'json_schema', json_schema: { name: 'customer', schema: SCHEMA } };
    const body = { messages: [{ role: 'user', content }], response_format };
    const { choices, timings } = await (await server.post('/v1/chat/completions', body)).json();
    texts[side].push(choices[0].message.content);
    return timings.predicted_per_second;
  });
  const speeds = await interleave(SHOPS.length, { ours, peer });
  await Promise.all(servers.map((server) => server.stop()));
  const same = texts[0].filter((text, index) => text === texts[1][index]).length;
  return [
    { name: 'Under a schema with long keys, auto against none', unit: 'tok/s', ...speeds, atLeast: 1.3 },
    { name: `Replies of ${SHOPS.length} with the same text`, unit: 'replies', ours: [same] },
  ];
}
