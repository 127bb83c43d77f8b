import type { RaceView, Runner } from '../../src/inspect/races.ts'
import { ago, plural, signed, visible } from '../lib/format.ts'
import { link } from '../lib/place.ts'
import { Badge, toneOf } from '../ui/badge.tsx'
import { Empty } from '../ui/notices.tsx'
import { colourOf, EvidenceChart } from './evidence-chart.tsx'
import { Feed } from './feed.tsx'

const VERDICTS = { accept: 'certified', reject: 'no gain', inconclusive: 'inconclusive' }

export function Races({ app }: { app: string }) {
  const empty = (
    <Empty title="No races yet">
      Run <code>pawl improve APP --tasks FILE</code> on this store, and watch each edit's evidence grow here.
    </Empty>
  )
  return (
    <Feed<RaceView>
      app={app}
      of="races"
      empty={empty}
      card={(race) => <Race key={race.id} app={app} race={race} />}
    />
  )
}

export function gainText({ gain, interval }: Pick<Runner, 'gain' | 'interval'>): string | undefined {
  if (gain === undefined || !interval) return undefined
  return `${signed(gain)} (${signed(interval[0])} to ${signed(interval[1])})`
}

function Race({ app, race }: { app: string; race: RaceView }) {
  const { at, rollouts, runners, result } = race
  const calibration = result?.providerClass === 'fake-calibration'
  return (
    <section class="card padded stack" aria-label="Race" tabIndex={-1} data-row>
      <div class="row">
        <h2>Race of {plural(runners.length, 'edit')}</h2>
        {result ? (
          <Badge word={VERDICTS[result.verdict]} tone={toneOf(result.verdict)} />
        ) : (
          <Badge word="racing" />
        )}
        <span class="grow figure muted">
          {plural(rollouts, 'rollout')} · {ago(at)}
        </span>
      </div>
      <p>
        {result?.message ??
          'There is no verdict yet. If it was interrupted, the same command goes on from here.'}{' '}
        {calibration && 'It ran on a scripted model, so it can never be applied.'}
        {result?.winner && !calibration && <a href={link(['improve', app, 'revisions'])}>See the revision</a>}
      </p>
      <div class="halves">
        <EvidenceChart race={race} />
        <ol class="stack runners">
          {runners.map((runner, index) => (
            <RunnerLine
              key={runner.revision}
              runner={runner}
              index={index}
              won={runner.revision === result?.winner}
            />
          ))}
        </ol>
      </div>
      {result?.winner && (
        <small class="muted">
          A winner's measured gain runs high, as the race stops at its best moment. The interval beside it
          allows for that.
        </small>
      )}
    </section>
  )
}

function RunnerLine({ runner, index, won }: { runner: Runner; index: number; won: boolean }) {
  const { revision, edits, path, retired } = runner
  const rows = path.at(-1)?.rows ?? 0
  const gain = rows > 0 && gainText(runner)
  return (
    <li>
      <span class="key" style={{ background: colourOf(index) }}>
        {index + 1}
      </span>
      <div>
        <div class="row">
          <b>{edits.map(({ operation }) => operation).join(', ')}</b>
          <span class="tag">{revision}</span>
          {won && <Badge word="winner" tone="good" />}
          {retired && <Badge word="over the token guard" tone="wait" />}
        </div>
        <p class="prose edit">{visible(edits.map(({ content }) => content).join('\n'))}</p>
        <small class="muted">
          {plural(rows, 'task')}
          {gain && ` · gain ${gain}`}
        </small>
      </div>
    </li>
  )
}
