// llama.cpp's chat templates, with JSON in and out. The crate's own shim keeps a template's parser to itself,
// and that parser is the only description of how the model writes a call.

#include "chat.h"
#include "log.h"

#include <memory>
#include <string>
#include <variant>

using json = common_json;

namespace {

struct reply_parser {
    common_peg_arena          arena;
    common_chat_parser_params params;
};

// This log quotes messages and replies that llama.cpp cannot parse.
struct silence {
    const int verbosity = common_log_get_verbosity_thold();
    silence() { common_log_set_verbosity_thold(-1); }
    ~silence() { common_log_set_verbosity_thold(verbosity); }
};

// Gives {"Ok": ...} or {"Err": "..."}, which lasts until the next call.
template <typename Work> const char * answer(Work work) {
    static std::string text;
    const silence      quiet;
    json               outcome = json::object();
    try {
        const json value = work();
        outcome["Ok"]    = value;
    } catch (const std::exception & error) {
        outcome["Err"] = std::string(error.what());
    } catch (...) {
        outcome["Err"] = "llama.cpp gave no cause";
    }
    text = outcome.dump_safe();
    return text.c_str();
}

template <typename Item> json list(const std::vector<Item> & items) {
    json all = json::array();
    for (const auto & item : items) {
        all.push_back(item);
    }
    return all;
}

json node(const char * kind, const json & fields) {
    json tagged  = json::object();
    tagged[kind] = fields;
    return tagged;
}

// As `Node` in constraint/parser.rs. A new kind of node does not compile until it is added here.
struct describe {
    const common_peg_arena & arena;

    json operator()(const common_peg_epsilon_parser &) const { return "empty"; }
    json operator()(const common_peg_start_parser &) const { return "empty"; }
    json operator()(const common_peg_end_parser &) const { return "empty"; }
    json operator()(const common_peg_and_parser & p) const { return is_literal(p.child) ? "ahead" : "empty"; }
    json operator()(const common_peg_not_parser &) const { return "empty"; }
    json operator()(const common_peg_space_parser &) const { return "space"; }
    json operator()(const common_peg_any_parser &) const { return "word"; }
    json operator()(const common_peg_string_parser &) const { return "word"; }
    json operator()(const common_peg_schema_parser &) const { return "json"; }
    json operator()(const common_peg_literal_parser & p) const { return node("literal", p.literal); }
    json operator()(const common_peg_until_parser & p) const { return node("until", list(p.delimiters)); }
    json operator()(const common_peg_sequence_parser & p) const { return node("sequence", list(p.children)); }
    json operator()(const common_peg_choice_parser & p) const { return node("choice", list(p.children)); }
    json operator()(const common_peg_atomic_parser & p) const { return just(p.child); }
    json operator()(const common_peg_ac_parser & p) const { return just(p.child); }
    json operator()(const common_peg_ref_parser & p) const { return just(arena.get_rule(p.name)); }
    // An empty grammar marks what the parser tolerates and the model is not to write.
    json operator()(const common_peg_gbnf_parser & p) const { return p.grammar.empty() ? json("empty") : just(p.child); }
    json operator()(const common_peg_tag_parser & p) const { return node("tag", json{ { "child", p.child }, { "name", p.tag } }); }

    json operator()(const common_peg_rule_parser & p) const {
        return node("rule", json{ { "child", p.child }, { "name", p.name }, { "is_trigger", p.trigger } });
    }

    json operator()(const common_peg_repetition_parser & p) const {
        return node("repeat", json{ { "child", p.child }, { "least", p.min_count }, { "most", p.max_count } });
    }

    json operator()(const common_peg_chars_parser & p) const {
        return node("characters", json{ { "class", p.pattern }, { "least", p.min_count }, { "most", p.max_count } });
    }

    bool is_literal(common_peg_parser_id id) const { return std::holds_alternative<common_peg_literal_parser>(arena.get(id)); }

    static json just(common_peg_parser_id child) { return node("sequence", list(std::vector<common_peg_parser_id>{ child })); }
};

}  // namespace

extern "C" {

// Answers what the template can do, and its source.
const char * plimsoll_templates_new(const llama_model * model, const char * source, common_chat_templates ** made) {
    return answer([&] {
        auto templates      = common_chat_templates_init(model, source);
        json abilities      = common_chat_templates_get_caps(templates.get());
        abilities["source"] = common_chat_templates_source(templates.get(), "");
        *made               = templates.release();
        return abilities;
    });
}

void plimsoll_templates_free(common_chat_templates * templates) {
    common_chat_templates_free(templates);
}

const char * plimsoll_templates_apply(const common_chat_templates * templates, const char * request, reply_parser ** made) {
    return answer([&] {
        const json                   given = json::parse(request);
        common_chat_templates_inputs inputs;
        inputs.messages              = common_chat_msgs_parse_oaicompat(given.at("messages"));
        inputs.tools                 = common_chat_tools_parse_oaicompat(given.at("tools"));
        inputs.tool_choice           = common_chat_tool_choice_parse_oaicompat(given.at("tool_choice").get<std::string>());
        inputs.parallel_tool_calls   = given.at("allows_parallel_calls").get<bool>();
        inputs.add_generation_prompt = given.at("opens_reply").get<bool>();
        inputs.enable_thinking       = given.at("may_think").get<bool>();
        inputs.reasoning_format      = COMMON_REASONING_FORMAT_AUTO;
        for (const auto & [name, value] : given.at("variables").items()) {
            inputs.chat_template_kwargs[name] = value.dump();
        }
        common_chat_params applied = common_chat_templates_apply(templates, inputs);

        json parts = json::array(), words = json::array(), patterns = json::array();
        for (const auto & part : applied.prompt.parts) {
            parts.push_back(json{ { "text", part.text }, { "is_input", part.is_input } });
        }
        for (const auto & trigger : applied.grammar_triggers) {
            (trigger.type == COMMON_GRAMMAR_TRIGGER_TYPE_WORD ? words : patterns).push_back(trigger.value);
        }
        json result = {
            { "parts",             parts                           },
            { "generation_prompt", applied.generation_prompt       },
            { "supports_thinking", applied.supports_thinking       },
            { "thinking_start",    applied.thinking_start_tag      },
            { "thinking_ends",     list(applied.thinking_end_tags) },
            { "trigger_words",     words                           },
            { "trigger_patterns",  patterns                        },
            { "markers",           list(applied.preserved_tokens)  },
            { "stops",             list(applied.additional_stops)  },
        };
        auto parser                      = std::make_unique<reply_parser>();
        parser->arena                    = std::move(applied.parser);
        parser->params.format            = applied.format;
        parser->params.generation_prompt = common_chat_input(applied.generation_prompt);
        *made                            = parser.release();
        return result;
    });
}

void plimsoll_parser_free(reply_parser * parser) {
    delete parser;
}

const char * plimsoll_parser_parse(const reply_parser * parser, const char * text, size_t length, bool is_partial) {
    return answer([&] {
        const common_chat_input reply(std::string(text, length));
        return common_chat_peg_parse(parser->arena, reply, is_partial, parser->params).to_json_oaicompat();
    });
}

const char * plimsoll_parser_describe(const reply_parser * parser) {
    return answer([&] {
        json nodes = json::array();
        for (size_t id = 0; id < parser->arena.size(); id++) {
            nodes.push_back(std::visit(describe{ parser->arena }, parser->arena.get(id)));
        }
        return json{ { "root", parser->arena.root() }, { "nodes", nodes } };
    });
}

// For the sampler, whose errors quote a grammar. Gives the verbosity that it had.
int plimsoll_set_verbosity(int verbosity) {
    const int before = common_log_get_verbosity_thold();
    common_log_set_verbosity_thold(verbosity);
    return before;
}
}
