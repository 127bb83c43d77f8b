id: commands
version: "1"
model:
  script:
    - calls: [{ name: reserve }, { name: charge }]
    - calls: [{ name: ship }]
    - Shipped.
roles:
  main: { instructions: Work., tools: [reserve, charge, ship] }
tools:
  reserve: { command: [sh, act.sh, reserve], effect: idempotent }
  charge: { command: [sh, act.sh, charge], lookup: [sh, act.sh, lookup] }
  ship: { command: [sh, act.sh, ship] }
checks:
  - { id: shipped, command: [grep, -q, Shipped] }
adopt: { command: [sh, act.sh, adopt] }
