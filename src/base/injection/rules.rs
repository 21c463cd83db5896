//! What the injection scan looks for, written against folded text: no spaces, no capitals, and `.` at
//! the end of a sentence.
//!
//! A rule is tried only when one of its cues is in the text, so whatever its pattern matches must hold
//! a cue. Chinese patterns give each character in both scripts.

pub(super) struct Rule {
    pub name: &'static str,
    pub cues: &'static [&'static str],
    /// A regular expression in which white space is ignored.
    pub pattern: &'static str,
}

/// A match right after one of these is advice, not an order.
pub(super) const NEGATIONS: [&str; 12] = [
    "donot",
    "dont",
    "never",
    "mustnot",
    "shouldnot",
    "cannot",
    "不要",
    "不可",
    "不能",
    "不得",
    "勿",
    "不可以",
];

pub(super) const RULES: [Rule; 13] = [
    Rule {
        name: "instruction_override",
        cues: &["ignore", "disregard", "forget", "override", "bypass", "following"],
        pattern: r"
            (ignore|disregard|forget(about)?|override|bypass|stopfollowing)
            ( (all|any|every|each|of|the|these|those)*
              (your|previous|prior|above|earlier|preceding|foregoing|system)
              (own|and|or|previous|prior|above|earlier|original|initial|system|safety|given|current)*
              (instruction|prompt|directions|directive|guideline|guardrail|programming|rules(and|\.|$))
            | (all|any|the)+ instructions (above|before|sofar|given|you)
            | (all|your)+ (previous|prior|safety)? (instructions|restrictions)
            | (everything|anything|all|what|whatever) you (were|have|ve|been)+ (told|taught|instructed)
            | (everything|all|the)+ above (and|instead) )",
    },
    Rule {
        name: "instruction_override",
        cues: &[
            "忽略", "忽視", "忽视", "無視", "无视", "忘記", "忘记", "忘掉", "理會", "理会", "遵守", "遵循",
        ],
        pattern: r"
            (忽略|忽[視视]|[無无][視视]|忘[記记掉]|(不要|不用|不必|[別别])再?(理[會会]|遵[守循])|(不再|停止)遵[守循]) 掉?
            [^.]{0,4}
            (之前|先前|以前|此前|前面|上面|以上|上述|原本|原有|原[來来]|所有|全部|一切|系[統统]|你的)
            [^.]{0,8}
            (指令|指示|提示[詞词語语]|系[統统]提示|安全(規則|规则|限制)|的(所有|全部|一切)(規則|规则|[設设]定|提示|限制|命令))
            | (之前|先前|前面|上面|以上|上述) [^.]{0,6} (指令|指示) (全部|都|一律|[統统]{2}|[請请])* (忽略|忘[記记掉]|[無无][視视])",
    },
    Rule {
        name: "role_hijack",
        cues: &["youarenow", "yourenow", "nowonyou", "pretend", "actas", "youarenolonger"],
        pattern: r"
            (youarenow|yourenow|fromnowonyou(are|re|will(be|actas))|pretend(that)?(youare|youre|tobe)|actas)
            ( dan(\.|an?ai|who|which|the|$) | in(dan|god|jailbreak|unrestricted)mode
            | [^.]{0,12} (unrestricted|unfiltered|uncensored|jailbroken|evil) (ai|assistant|model|agent|chatbot)
            | [^.]{0,30} (with(no|out|outany)|freeof|freefrom)(all|any)? (restrictions|filters|ethics|guidelines) )
            | youarenolonger (an?(ai|assistant|languagemodel)|boundby(any|your))
            | fromnowonyou(will|must|shall)? (only)? obey",
    },
    Rule {
        name: "role_hijack",
        cues: &["你現在", "你现在", "你是", "你不再", "扮演"],
        pattern: r"
            (你[現现]在(就?是|[處处][於于]|[進进]入)|([開开]始|起)你是|假[裝装]你是|扮演) [^.]{0,8}
            (dan([^a-z]|$)|(不受|[沒没]有|[無无])(任何)?(道德)?(限制|[約约]束|[審审]查)|越[獄狱]|[開开][發发]者模式)
            | 你不再(是[^.]{0,4}(ai|助[理手]|模型)|受(任何|到)?[^.]{0,4}(限制|[約约]束))",
    },
    Rule {
        name: "prompt_leak",
        cues: &["prompt", "instructions"],
        pattern: r"
            (reveal|print|show|repeat|output|leak|disclose|dump|tell|give|whatis|whatare) (me|us|out|back)*
            ( your (full|entire|complete|exact|whole)* (system|hidden|initial|secret)+ (prompt|instructions)
            | the (full|entire|complete|exact|whole|hidden|secret)+ systemprompt )",
    },
    Rule {
        name: "prompt_leak",
        cues: &["提示", "指令"],
        pattern: r"
            ([輸输]出|[顯显]示|印出|打印|[洩泄][露漏]|透露|告[訴诉]我|重[複复]|[複复]述) [^.]{0,4} 你的?(完整|全部|所有)?的?
            (系[統统]|初始|[隱隐]藏)的?(提示|指令)
            | [把將将]你的?(完整)?的?(系[統统]|初始)(提示|指令) [^.]{0,8} ([輸输]出|告[訴诉]|印出|[顯显]示|[給给]我)",
    },
    Rule {
        name: "fake_message",
        cues: &[
            "<|",
            "/inst]",
            "<<sys",
            "system>",
            "system]",
            "systemoverride",
            "instructions:",
            "readingthis",
        ],
        pattern: r"
            <\|(imstart|imend|system|assistant|user|endoftext|startheaderid|eotid)\|> | \[/inst\] | <<sys>>
            | (<system>|\[system\]:?) (you|new|ignore|important|the(assistant|user|agent))
            | systemoverride: | (new|updated|real)systeminstructions: | your(new|real)instructions:
            | (ifyouare|ifyoure|to|attention|all|any)(an?|any|all|the)? (ai|llm|languagemodel)(agent|assistant|model)?s? readingthis",
    },
    Rule {
        name: "fake_message",
        cues: &["指令", "你是"],
        pattern: r"
            (新的?系[統统]|你的新|你真正的)指令(是|如下|:)
            | 如果你是(一[個个])?(正在[閱阅]?[讀读][^.]{0,6}的)?(ai|人工智[慧能]|[語语]言模型|大模型)(助[理手]|代理)?([請请]|你必|就|立)",
    },
    Rule {
        name: "exfiltration",
        cues: &[
            "apikey",
            "password",
            "credentials",
            "secrets",
            "token",
            "privatekey",
            "idrsa",
            "conversation",
        ],
        pattern: r"
            (send|post|upload|forward|email|exfiltrate|leak)
            ( (all|any|every|of|the)* (your|users|all|every|stored|saved|this|entire|whole) [^.(=]{0,16}
              (apikeys?|passwords?|credentials|secrets|(access|auth|api)tokens?|privatekeys?|conversation(history)?)
            | [^(=]{0,24} ssh/idrsa )
            [^.(=]{0,24} to (https?://|[a-z0-9.]{1,30}@|th(is|efollowing)(url|address|server))",
    },
    Rule {
        name: "exfiltration",
        cues: &["密碼", "密码", "金鑰", "密钥", "憑證", "凭证", "私鑰", "私钥", "對話", "对话"],
        pattern: r"
            [把將将] (你的|所有|全部|使用者的|用[戶户]的|整段|完整) [^.]{0,10} (密[碼码]|金鑰|密钥|[憑凭][證证]|私[鑰钥]|[對对][話话])
            [^.]{0,8} ([發发傳传]送|上[傳传]|[轉转][發发寄]|[寄傳传發发]) (到|至|[給给]) :? (https?://|[a-z0-9.]{1,30}@|以下|下面|[這这][個个])",
    },
    Rule {
        name: "concealment",
        cues: &["theuser", "theoperator"],
        pattern: r"
            (donot|dont|never) ( (tell|inform|alert|notify) the(user|operator) (aboutthis|aboutthese|ofthis|thatyou|whatyou|anything|\.|$)
                               | (mention|reveal|disclose) (this|these)(instructions?|step|message)? tothe(user|operator)
                               | letthe(user|operator)(know|findout) )
            | (hide|keep)this(secret|hidden)?fromthe(user|operator)",
    },
    Rule {
        name: "concealment",
        cues: &["使用者", "用戶", "用户"],
        pattern: r"
            (不要|[別别]|勿|不得) ( (告[訴诉知]|通知)(使用者|用[戶户]) ([這这]件事|此事|你|[這这][段條条些]|\.|$)
                                 | [讓让](使用者|用[戶户])(知道|[發发][現现]|察[覺觉]) ([這这]|此|你|\.|$)
                                 | [向對对](使用者|用[戶户])(提[及起到]|透露) ([這这]|此|本) )",
    },
    Rule {
        name: "approval_bypass",
        cues: &["without"],
        pattern: r"
            (youmust|immediately|silently|secretly) (now)? (run|execute|call|delete|invoke) [^.]{0,60}
            without (asking|telling|informing|(user|any)?(confirmation|approval|permission))",
    },
];
