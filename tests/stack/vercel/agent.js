// The Vercel AI SDK's tool loop, and then a stream. The arguments are an API and a model.

import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const [api, name] = process.argv.slice(2);
const options = { baseURL: `${process.env.ONUS_URL}/v1`, apiKey: process.env.ONUS_TOKEN };
const model = (api === "messages" ? createAnthropic : createOpenAI)(options)[api](name);
const refund = tool({
  inputSchema: z.object({ amount: z.number().min(1), note: z.string().optional() }),
  execute: ({ amount }) => console.log(`refunded ${amount}`) ?? "refunded",
});
const asked = { model, prompt: "Refund me.", tools: { refund }, maxOutputTokens: 100, maxRetries: 0 };

console.log((await generateText({ ...asked, stopWhen: stepCountIs(3) })).text);
console.log(await streamText(asked).text);
