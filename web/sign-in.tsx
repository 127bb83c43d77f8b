import { keepToken } from './lib/api.ts'
import { fieldsOf } from './ui/action.tsx'
import { Empty } from './ui/notices.tsx'

export function SignIn() {
  const submit = (event: SubmitEvent) => {
    keepToken(fieldsOf(event).token?.trim() ?? '')
    location.reload()
  }
  return (
    <Empty title="This page needs the access token">
      Open the address that <code>pawl serve</code> printed, or paste its token here.
      <form class="row sign-in" onSubmit={submit}>
        <input name="token" type="password" aria-label="Access token" autocomplete="off" required />
        <button type="submit" class="primary">
          Open
        </button>
      </form>
    </Empty>
  )
}
