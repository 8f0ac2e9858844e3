use plimsoll_fixtures::Model;

use super::*;

#[test]
fn drafts_are_partly_kept_and_never_change_the_text() {
    let cli = Cli::new();
    let drafter = |model: Model| format!("spec-draft-model={}", model.path().display());
    let (plain_drafter, hybrid_drafter) = (drafter(Model::TinyLlamaDraft), drafter(Model::TinyHybridMtp));
    let kinds = [
        &["spec-type=ngram-simple"][..],
        &["spec-type=draft-simple", &plain_drafter],
        &["spec-type=draft-simple", &hybrid_drafter],
    ];
    let exact = ["n-predict=300", "cache-type-k=f32", "cache-type-v=f32"];
    for model in [Model::TinyLlama, Model::TinyHybrid, Model::TinySwaMoe] {
        for sampling in [&[][..], &["temp=0.8", "seed=5", "repeat-penalty=1.1"]] {
            let reply = |kind: &[&str]| cli.chat(&model.path(), "go on", &[&exact, sampling, kind].concat());
            let expected = reply(&[]);
            for kind in kinds {
                let (reply, case) = (reply(kind), format!("{model:?} {kind:?} {sampling:?}"));
                assert_eq!(reply["text"], expected["text"], "{case}");
                let kept = number(&reply["accepted_tokens"]);
                // The two hybrid models share their weights, so one may draft the other without a miss.
                let is_twin = matches!(model, Model::TinyHybrid) && kind.contains(&hybrid_drafter.as_str());
                assert!(0 < kept && (is_twin || kept < number(&reply["drafted_tokens"])), "{case}: {reply}");
            }
        }
    }
}

#[test]
fn a_draft_never_runs_past_the_context() {
    let settings = ["spec-type=ngram-simple", "n-predict=-1", "ctx-size=256"];
    let reply = Cli::new().chat(&Model::TinyLlama.path(), "go on", &settings);
    assert_eq!(number(&reply["prompt_tokens"]) + number(&reply["generated_tokens"]), 256);
}

#[test]
fn mtp_and_eagle3_load_draft_and_follow_a_chat() {
    let cli = Cli::new();
    let head = |model: Model| {
        vec!["spec-type=draft-eagle3".into(), format!("spec-draft-model={}", model.path().display())]
    };
    for (model, kind) in [
        (Model::TinyHybridMtp, vec!["spec-type=draft-mtp".to_owned()]),
        (Model::TinySwaMoe, head(Model::TinyEagle3)),
        (Model::TinySwaMoe, head(Model::TinyEagle3Borrowing)),
    ] {
        let path = model.path();
        let replies = |kind: &[String]| -> Vec<Value> {
            let exact = ["n-predict=100", "cache-type-k=f32", "cache-type-v=f32"];
            let settings: Vec<_> = exact.into_iter().chain(kind.iter().map(String::as_str)).collect();
            let arguments = [&chat_arguments(&path, &settings), &["--json"][..]].concat();
            let output = cli.run(&arguments, "go on\nand on\n/new\ngo back\n").stdout;
            serde_json::Deserializer::from_slice(&output).into_iter().flatten().collect()
        };
        let (plain, drafted) = (replies(&[]), replies(&kind));
        assert_eq!(drafted.len(), 3, "{drafted:?}");
        for (plain, drafted) in plain.iter().zip(&drafted) {
            assert_eq!(drafted["text"], text(&plain["text"]), "{kind:?}: {drafted}");
            assert!(number(&drafted["accepted_tokens"]) > 0, "{kind:?}: {drafted}");
        }
    }
}
