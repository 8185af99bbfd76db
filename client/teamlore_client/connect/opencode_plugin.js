// Written by `lore connect opencode`, which replaces this file. It passes OpenCode's events to
// `lore hook opencode`, which shares nothing from a person who has not connected.
import { execFile } from "node:child_process"

const LORE = ["lore"]
const TIMEOUT = 10_000

export const Teamlore = async ({ client, directory }) => {
  const sessions = new Map()
  const running = new Set()
  let hasFailed = false

  const toast = (message) =>
    client.tui.showToast({ body: { message, variant: "info", duration: 15_000 } }).catch(() => {})

  // Never rejects: an error thrown from a hook would stop the agent's action.
  const run = (input) =>
    new Promise((resolve, reject) => {
      const [program, ...rest] = [...LORE, "hook", "opencode"]
      const child = execFile(program, rest, { timeout: TIMEOUT }, (error, output) =>
        error ? reject(error) : resolve(output),
      )
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify(input))
    })
      .then((output) => JSON.parse(output))
      .catch((error) => ({ failed: true, message: `Teamlore's hook failed: ${error.message}` }))

  const session = async (id) => {
    if (!sessions.has(id)) {
      const reply = await client.session.get({ path: { id } }).catch(() => ({}))
      if (!sessions.has(id)) sessions.set(id, { parent: reply.data?.parentID, sent: new Set() })
    }
    return sessions.get(id)
  }

  const hook = async (name, id, fields = {}) => {
    const { parent } = await session(id)
    const who = { session_id: parent ?? id, agent_id: parent && id }
    const answer = await run({ hook_event_name: name, cwd: directory, ...who, ...fields })
    if (answer.message && !(answer.failed && hasFailed)) toast(answer.message)
    hasFailed = answer.failed
    return answer
  }

  const capture = async (name, id) => {
    const { parent, sent } = await session(id)
    if (parent) return
    const { data = [] } = await client.session.messages({ path: { id } })
    const messages = data
      .filter(({ info }) => !sent.has(info.id) && (info.role === "user" || info.time.completed))
      .map(({ info: { id, role, time, summary }, parts }) => ({
        info: { id, role, time, summary: summary === true },
        parts: parts.filter((part) => part.type === "text"),
      }))
    const { failed } = await hook(name, id, { messages })
    if (!failed) for (const { info } of messages) sent.add(info.id)
  }

  const onEvent = async ({ type, properties: { sessionID, part } }) => {
    if (type === "session.idle") await capture("Stop", sessionID)
    if (type === "session.compacted") await capture("PreCompact", sessionID)
    if (type === "message.part.updated" && part.state?.status === "error") {
      const { input, error } = part.state
      // Teamlore's own refusal is no failure.
      if (error.includes("<teamlore-context>")) return
      const call = { tool_name: part.tool, tool_input: input, output: error }
      await hook("PostToolUseFailure", part.sessionID, call)
    }
  }

  return {
    config: async (config) => {
      config.mcp ??= {}
      config.mcp.teamlore ??= { type: "local", command: [...LORE, "mcp", "opencode"] }
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const state = await session(sessionID)
      const answers = []
      if (!state.started) {
        state.started = true
        answers.push(await hook(state.parent ? "SubagentStart" : "SessionStart", sessionID))
      }
      const written = parts.filter((part) => part.type === "text")
      answers.push(await hook("UserPromptSubmit", sessionID, { parts: written }))
      const text = answers.flatMap((answer) => answer.context ?? []).join("\n\n")
      if (!text) return
      // Parts are ordered by id.
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}t`
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      const answer = await hook("PreToolUse", sessionID, { tool_name: tool, tool_input: args })
      if (answer.decision) throw new Error(answer.reason)
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      const outcome = { output: result?.output, exit_status: result?.metadata?.exit }
      const call = { tool_name: tool, tool_input: args, ...outcome }
      const { context } = await hook("PostToolUse", sessionID, call)
      if (!context) return
      // An MCP tool's result is still a list of blocks here.
      if (Array.isArray(result?.content)) result.content.push({ type: "text", text: context })
      else if (result) result.output += `\n\n${context}`
    },

    // OpenCode does not wait for this, so `dispose` does.
    event: async ({ event }) => {
      const work = onEvent(event).catch(() => {})
      running.add(work)
      await work
      running.delete(work)
    },

    dispose: async () => {
      await Promise.all(running)
      const started = [...sessions].filter(([, state]) => state.started && !state.parent)
      await Promise.all(started.map(([id]) => hook("SessionEnd", id)))
    },
  }
}
