- insert:
    - id: harness2-task-recursion
      name: dsh-harness2-task-recursion
      config: {}
