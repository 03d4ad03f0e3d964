# Two wordings in each language, on real film reviews. The texts are model-written.
name: nsmc
instructions:
  models: [HuggingFaceTB/SmolLM2-135M-Instruct]
  tasks:
    review:
      kind: classify
      data: {ko: {name: nsmc, sample: 100}}
      labels:
        negative: {en: negative, ko: 부정}
        positive: {en: positive, ko: 긍정}
      prompts:
        en:
          - "Classify the review as one of {labels}.\nReview: {text}\nClass:"
          - "{text}\nWhat is the tone of this review? Choose from {labels}."
        ko:
          - "리뷰를 {labels} 중 하나로 분류하세요.\n리뷰: {text}\n분류:"
          - "{text}\n이 리뷰의 어조는 무엇입니까? {labels} 중에서 고르세요."
